"""Polygons and run lengths, laid out as each tool exports them, and zip archives."""

import gc
import json
import tempfile
from zipfile import ZIP_BZIP2, ZipFile

import cv2
import numpy as np
import pytest
from labelled import IDS, put, read

from rfseg_ros import InputError
from rfseg_ros.datasets import archive, regions
from rfseg_ros.datasets.dataset import open_dataset

EXPECTED = ["background", "grass", "brick"], [IDS.tolist()]
POLYGONS = [[[left, 0, left + 20, 0, left + 20, 40, left, 40]] for left in (20, 40)]
YOLO = "0 0.333333 0 0.666667 0 0.666667 1 0.333333 1\n1 0.666667 0 1 0 1 1 0.666667 1\n"


def coco(file_name="a.jpg", shapes=POLYGONS, **changes):
    content = {
        "images": [{"id": 7, "file_name": file_name, "width": 60, "height": 40}],
        "categories": [{"id": 1, "name": "grass"}, {"id": 5, "name": "brick"}],
        "annotations": [
            {"image_id": 7, "category_id": id_, "segmentation": each, "bbox": [40, 0, 20, 40]}
            for id_, each in zip([1, 5], shapes, strict=True)
        ],
    }
    return json.dumps(content | changes)


def put_all(root, files):
    for name, text in files.items():
        put(root / name, *([] if text is None else [text]))


ROBOFLOWS_CATEGORIES = [
    {"id": 0, "name": "walls", "supercategory": "none"},
    {"id": 1, "name": "grass", "supercategory": "walls"},
    {"id": 5, "name": "brick", "supercategory": "walls"},
]
EXPORTS = {
    "Roboflow COCO": {
        "train/a.jpg": None,
        "train/_annotations.coco.json": coco(categories=ROBOFLOWS_CATEGORIES),
        "valid/_annotations.coco.json": coco("lost.jpg"),
        "README.roboflow.txt": "About",
    },
    "CVAT COCO task": {
        "images/default/day/a.jpg": None,
        "annotations/instances_default.json": coco("day/a.jpg"),
    },
    "CVAT COCO project": {
        "images/Train/a.jpg": None,
        "annotations/instances_Train.json": coco(),
        "annotations/instances_Validation.json": coco("lost.jpg"),
    },
    "MS COCO": {
        "train2017/a.jpg": None,
        "annotations/instances_train2017.json": coco(),
        "annotations/person_keypoints_train2017.json": coco("lost.jpg"),
    },
    "Label Studio COCO": {"images/9f-a.jpg": None, "result.json": coco("images\\9f-a.jpg")},
    "Label Studio COCO with its server's paths": {
        "images/9f-a.jpg": None,
        "result.json": "\ufeff" + coco("../../label-studio/data/media/upload/1/9f-a.jpg"),
    },
    "Roboflow YOLO": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\nnames: ['grass', 'brick']",
        "train/images/a.jpg": None,
        "train/labels/a.txt": YOLO.strip(),
    },
    "CVAT YOLO": {
        "data.yaml": "names:\n  1: brick\n  0: grass\npath: .\nTrain: Train.txt",
        "Train.txt": "data/images/Train/a.jpg\n",
        "images/Train/a.jpg": None,
        "labels/Train/a.txt": YOLO,
    },
    "Ultralytics": {
        "walls.yml": "path: /home/me/walls\ntrain: [images/day]\nnames:\n- grass\n- brick",
        "images/day/a.jpg": None,
        "images/night/a.jpg": None,
        "labels/day/a.txt": "\ufeff\n" + YOLO.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        "labels/night/a.txt": "",
    },
    "Label Studio YOLO": {
        "classes.txt": "grass\nbrick\n",
        "notes.json": '{"categories": []}',
        "images/a.jpg": None,
        "labels/a.txt": YOLO,
    },
    "YOLO in split folders": {
        "classes.txt": "grass\nbrick\n",
        "images/train/a.jpg": None,
        "images/val/b.jpg": None,
        "labels/train/a.txt": YOLO,
        "labels/val/b.txt": YOLO,
    },
    "YOLO beside its images": {"classes.txt": "grass\nbrick", "a.jpg": None, "a.txt": YOLO},
}


def zipped(folder, prefix="", **options):
    with ZipFile(path := folder.with_suffix(".ZIP"), "w", **options) as file:
        for each in filter(lambda each: each.is_file(), folder.rglob("*")):
            file.write(each, f"{prefix}{each.relative_to(folder)}")
            file.writestr(f"__MACOSX/{prefix}{each.relative_to(folder)}", "litter")
    return path


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_unpacked_or_not(tmp_path, export):
    put_all(root := tmp_path / "export", EXPORTS[export])
    assert read(root, None, ["train"]) == EXPECTED
    assert read(root, None, ["train"], unpainted="ignore") == (
        ["grass", "brick"],
        [(IDS - 1).tolist()],
    )
    for prefix in "", "my export/":
        assert read(zipped(root, prefix), None, ["train"]) == EXPECTED


def test_a_model_without_a_background_is_scored_on_what_was_painted(tmp_path):
    put_all(tmp_path, {"a.jpg": None, "a_labels.json": coco()})
    assert read(tmp_path, model_classes=EXPECTED[0]) == EXPECTED
    painted = read(tmp_path, model_classes=["brick", "grass"])
    assert painted == read(tmp_path, ignored=["background"])
    assert painted == (["grass", "brick"], [(IDS - 1).tolist()])


def test_the_images_of_a_coco_file_may_lie_anywhere(tmp_path):
    put_all(tmp_path, {"photos/a.jpg": None, "export/x.json": coco(), "export/y.json": coco()})
    file, images = tmp_path / "export/x.json", tmp_path / "photos"
    assert read(file, images=images) == read(tmp_path, images="photos", labels=file) == EXPECTED
    with pytest.raises(InputError, match="choose one with --labels"):
        read(file.parent)


def test_an_export_without_images_serves_as_the_labels(tmp_path):
    put_all(tmp_path, {"photos/a.jpg": None, "export/labels/a.txt": YOLO})
    put(tmp_path / "export/classes.txt", "grass\nbrick")
    for labels in tmp_path / "export/labels", tmp_path / "export", zipped(tmp_path / "export"):
        assert read(labels, images=tmp_path / "photos", labels=labels) == EXPECTED


def test_run_lengths_go_down_the_columns(tmp_path):
    grass = np.zeros(IDS.shape, int)
    grass[3:30, 2], grass[5:9, 3], grass[:, 4:9], grass[39, 59] = 1, 1, 1, 1
    for counts in (
        [83, 27, 15, 4, 31, 200, 2039, 1],
        "c2k0?YO`0T6hn1iI",
    ):  # the second is pycocotools'
        shapes = [{"size": [40, 60], "counts": counts}, POLYGONS[1]]
        put_all(tmp_path, {"a.jpg": None, "coco.json": coco(shapes=shapes)})
        assert read(tmp_path)[1] == [np.where(grass, 1, IDS // 2 * 2).tolist()]


@pytest.mark.parametrize("seed", range(20))
def test_a_polygon_covers_the_pixels_whose_centres_lie_inside(seed):
    points = np.random.default_rng(seed).uniform(-8, 38, (3 + seed, 2)).astype(np.float32)
    painted = regions.paint((20, 30), 0, [], [regions.polygon(1, points, (20, 30))])
    inside = [
        [cv2.pointPolygonTest(points, (x + 0.5, y + 0.5), False) > 0 for x in range(30)]
        for y in range(20)
    ]
    assert np.array_equal(painted, inside)


def test_yolo_files_that_are_empty_missing_or_overlapping(tmp_path, capsys):
    put_all(tmp_path, {f"images/{name}.jpg": None for name in "abc"})
    put(tmp_path / "data.yaml", "names: [no, 1]")
    put(tmp_path / "labels/a.txt", "1 0.6667 0 1 0 1 1 0.6667 1\n0 0.3333 0 1.1 0 1.1 1 0.3333 1")
    put(tmp_path / "labels/b.txt", "")
    assert read(tmp_path) == (["background", "no", "1"], [IDS.tolist(), (IDS * 0).tolist()])
    assert "c.jpg" in capsys.readouterr().err


@pytest.mark.parametrize(
    "files",
    [
        {"coco.json": coco(shapes=[POLYGONS[0], []])},
        {"classes.txt": "grass\nbrick", "a.txt": YOLO.split("\n")[0] + "\n1 0.8333 0.5 0.3333 1"},
    ],
)
def test_a_box_among_polygons_is_neither_its_class_nor_the_rest(tmp_path, files, capsys):
    put_all(tmp_path, {"a.jpg": None} | files)
    assert read(tmp_path)[1] == [np.uint8([0, 1, 255])[IDS].tolist()]
    assert "boxes without an outline" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x.json": coco(shapes=[[], None])}, "COCO file .* only boxes"),
        ({"x.json": coco()[:-9]}, "is not a COCO file"),
        ({"x.json": coco("lost.jpg")}, "'lost.jpg', which is missing"),
        ({"x.json": coco(categories=[])}, "category 1 is not listed"),
        ({"x.json": coco().replace('"width": 60', '"width": 61')}, "is 61x40, but its image"),
        ({"x.json": coco(shapes=[{"size": [40, 60], "counts": [5, 5]}] * 2)}, "do not add up"),
        ({"x.json": coco(shapes=[{"size": [40, 60], "counts": "o"}] * 2)}, "is not a COCO file"),
        ({"x.json": coco(shapes=[[[0, 0, 1, 1e30, 2, 2]]] * 2)}, "bad points"),
        ({"a.txt": "0 0.5 0.5 0.1 0.1"}, "YOLO labels .* only boxes"),
        ({"obj.names": "grass"}, "YOLO 1.1, which has only boxes"),
        ({"a.txt": YOLO, "data.yaml": "names: [a]\nkpt_shape: [2, 2]"}, "YOLO keypoints"),
        ({"a.txt": YOLO, "data.yaml": "names: [a]"}, "has id 1, which is no class"),
        ({"a.txt": YOLO, "data.yaml": "names: [a"}, "is not YAML"),
        ({"a.txt": YOLO, "data.yaml": "names: a"}, "must be a list"),
        ({"a.txt": YOLO + "0 20 0 40 0 40 40"}, "line 3: .* from 0 to 1"),
        ({"a.txt": YOLO.replace(".", ",")}, "line 1"),
    ],
)
def test_a_fault_is_named(tmp_path, files, cause):
    put_all(tmp_path, {"a.jpg": None} | files)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    put_all(tmp_path / "export", EXPORTS["Label Studio YOLO"])
    return folder


def test_an_archive_stays_within_a_folder_that_goes_with_the_dataset(tmp_path, temporary):
    with ZipFile(path := zipped(tmp_path / "export"), "a") as file:
        for name in "../../../out", "..\\..\\..\\out", f"{tmp_path}/out":
            file.writestr(name, "text")
    dataset = open_dataset(path)
    gc.collect()
    assert np.array_equal(next(iter(dataset))[1], IDS)
    del dataset
    assert not [*temporary.iterdir(), *tmp_path.rglob("out")]


def test_an_archive_that_cannot_be_used_leaves_nothing(tmp_path, temporary, monkeypatch):
    with pytest.raises(InputError, match="not compressed with deflate"):
        open_dataset(zipped(tmp_path / "export", compression=ZIP_BZIP2))
    path = zipped(tmp_path / "export")
    monkeypatch.setattr(archive, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="holds more than"):
        open_dataset(path)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="cannot unpack"):
        open_dataset(path)
    assert not any(temporary.iterdir())
