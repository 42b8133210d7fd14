"""Each tool's export, laid out as its documentation or source has it."""

import base64
import json
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from labelled import IDS, IMAGE, drawing, put, put_indexed, read, shape, strip

from rfseg_ros import InputError
from rfseg_ros.datasets import cvat
from rfseg_ros.datasets.class_lists import read_labelmap, voc_colour
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.labels import LabelClass


def test_the_palette_is_pascal_vocs():
    expected = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (192, 128, 128), (224, 224, 192)]
    assert list(map(voc_colour, [0, 1, 2, 15, 255])) == expected


@pytest.mark.parametrize("images", ["JPEGImages", "images"])
def test_cvat_exports_of_two_days_in_one_folder(tmp_path, images, capsys):
    put(tmp_path / images / "bare.jpg")
    put(
        tmp_path / "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncrop:9,9,1::\nsoil:1,2,3::\n",
    )
    put(tmp_path / "ImageSets/Segmentation/default.txt", "day 2/a.b\n")
    for day in "day 1", "day 2":
        put(tmp_path / f"{images}/{day}/a.b.jpg")
        put(
            tmp_path / f"SegmentationClass/{day}/a.b.png",
            np.uint8([(0, 0, 0), (1, 9, 9), (3, 2, 1)])[IDS],
        )
        put(tmp_path / f"SegmentationObject/{day}/a.b.png")
    with pytest.raises(InputError, match=r"--unpainted rest.*--unpainted ignore"):
        read(tmp_path, None, ["train"])
    as_class = ["background", "crop", "soil"], [IDS.tolist()] * 2
    assert read(tmp_path, unpainted="rest") == read(tmp_path, model_classes=as_class[0]) == as_class
    left_out = read(tmp_path, ignored=["background"])
    assert read(tmp_path, unpainted="ignore") == left_out
    assert read(tmp_path, model_classes=["soil", "crop"]) == left_out
    assert read(tmp_path, ignored=["Background"]) == (["crop", "soil"], [(IDS - 1).tolist()] * 2)
    assert "bare.jpg" in capsys.readouterr().err
    with pytest.raises(InputError, match="no class 'sky' to ignore"):
        read(tmp_path, ignored=["sky"])


@pytest.mark.parametrize("names", [None, "_background_\naeroplane\nbicycle"])
def test_voc_palettes_with_their_void_border(tmp_path, names):
    ids = IDS.copy()
    ids[:, 19:21] = 255
    for name in "2007_1", "2007_2":
        put(tmp_path / f"JPEGImages/{name}.jpg")
    put_indexed(tmp_path / "SegmentationClass/2007_1.png", ids, map(voc_colour, range(256)))
    put(tmp_path / "ImageSets/Segmentation/Validation.txt", "2007_1\n")
    if names:
        put(tmp_path / "class_names.txt", names)
    classes, labels = read(tmp_path, None, ["test", "val"])
    assert (classes[1:3], labels) == (["aeroplane", "bicycle"], [ids.tolist()])


@pytest.mark.parametrize(
    "table",
    [
        "Pixel Value, Class\n0, background\n1, bäume\n5, dry soil",
        '\ufeffPixel Value,Class\r\n\r\n5,"dry  soil"\r\n 0 , background \r\n,\r\n1,ba\u0308ume,',
        "0;background\n1;bäume\n5;dry soil\n",
    ],
)
def test_roboflow(tmp_path, table):
    for split, count in ("train", 2), ("valid", 1):
        put(tmp_path / split / "_classes.csv", table)
        for number in range(count):
            put(tmp_path / split / f"{number}_jpg.rf.9f3c.jpg")
            put(tmp_path / split / f"{number}_jpg.rf.9f3c_mask.png", np.uint8([0, 1, 5])[IDS])
    names = ["background", "bäume", "dry soil"]
    assert read(tmp_path, None, ["train"]) == (names, [IDS.tolist()] * 2)
    assert (
        read(tmp_path, None, ["test", "val"]) == read(tmp_path / "valid") == (names, [IDS.tolist()])
    )
    put(tmp_path / "valid/_classes.csv", "Pixel Value, Class\n0, a\n0, b")
    with pytest.raises(InputError, match="line 3"):
        read(tmp_path, "valid")


def test_segnet_tutorials_camvid_needs_no_class_list(tmp_path):
    put(tmp_path / "train/0001TP_006690.png")
    put(tmp_path / "trainannot/0001TP_006690.png", IDS + 9)
    put(
        tmp_path / "train.txt",
        "/SegNet/CamVid/train/0001TP_006690.png /SegNet/CamVid/trainannot/0001TP_006690.png",
    )
    classes, labels = read(tmp_path, None, ["train"])
    assert (classes[9:], labels) == (
        ["pedestrian", "bicyclist"],
        [np.uint8([9, 10, 255])[IDS].tolist()],
    )


def encoded(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


YS, XS = np.indices(IDS.shape)
SQUARE, DIAMOND = [[0, 0], [10, 0], [10, 10], [0, 10]], [[30, 10], [40, 20], [30, 30], [20, 20]]


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (shape("x", "polygon", [0, 0], [30.2, 0], [0, 29.8]), XS + YS <= 30),
        (shape("x", "rectangle", [99, 9], [20, -5]), (XS >= 20) & (YS <= 9)),
        (shape("x", "rectangle", [20, 0], [59, 0], [59, 9], [20, 9]), (XS >= 20) & (YS <= 9)),
        (shape("x", "rotation", *DIAMOND, direction=0.79), abs(XS - 30) + abs(YS - 20) <= 10),
        (shape("x", "quadrilateral", *DIAMOND), abs(XS - 30) + abs(YS - 20) <= 10),
        (
            shape("x", "cuboid", *SQUARE, *np.add(SQUARE, 5).tolist()),
            (XS <= 15) & (YS <= 15) & (abs(XS - YS) <= 10),
        ),
        (shape("x", "circle", [30, 20], [36, 28]), np.hypot(XS - 30, YS - 20) <= 10),
        (shape("x", "point", [30, 20]), np.hypot(XS - 30, YS - 20) <= 5),
        (shape("x", "line", [0, 20], [59, 20]), abs(YS - 20) <= 5),
        (shape("x", "linestrip", [9, 0], [9, 20], [9, 39]), abs(XS - 9) <= 5),
        (
            shape("x", "mask", [50, 1], [69, 2], mask=encoded(IDS[:2, 20:40])),
            (XS >= 50) & (abs(YS - 1.5) < 1),
        ),
    ],
)
def test_labelme_shapes_leave_the_rest_unlabeled(tmp_path, drawn, expected):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.json", drawing({**drawn, "label": "covered"}, drawn))
    assert read(tmp_path) == (["covered", "x"], [np.where(expected, 1, 255).tolist()])


def test_an_ellipse_fills_its_rotated_frame(tmp_path):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.json", drawing(shape("x", "ellipse", [22, 4], [46, 28], [38, 36], [14, 12])))
    _, [labels] = read(tmp_path)
    radius = np.hypot((XS - 30 + YS - 20) / 24, (YS - 20 - XS + 30) / 8)
    assert (np.array(labels)[radius < 0.9] == 1).all()
    assert (np.array(labels)[radius > 1.15] == 0).all()


@pytest.mark.parametrize("link", ["../photos/other.jpg", "..\\photos\\other.jpg"])
def test_image_path_is_followed_unless_an_image_lies_beside_the_drawing(tmp_path, link):
    put(tmp_path / "photos/other.jpg")
    put(tmp_path / "drawn/renamed.jpg")
    for name in "apart", "renamed":
        put(tmp_path / f"drawn/{name}.json", drawing(strip("x", 0), imagePath=link))
    assert open_dataset(tmp_path / "drawn").names == ["other.jpg", "renamed.jpg"]


def test_one_outlined_class_has_the_rest_as_a_class_and_scribbles_have_not(tmp_path):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.json", drawing(strip("path", 1)))
    expected = [np.uint8([0, 1, 0])[IDS].tolist()]
    assert read(tmp_path) == (["background", "path"], expected)
    put(tmp_path / "labels.txt", "__ignore__\n_background_\npath\n")
    assert read(tmp_path) == (["_background_", "path"], expected)

    put(tmp_path / "labels.txt", "__ignore__\n_background_\npath\ngrass\n")
    put(tmp_path / "a.json", drawing(strip("path", 1), strip("grass", 2)))
    with pytest.raises(InputError, match=r"--unpainted rest.*--unpainted ignore"):
        read(tmp_path)
    assert read(tmp_path, unpainted="rest")[1] == [IDS.tolist()]
    assert read(tmp_path, unpainted="ignore") == (["path", "grass"], [(IDS - 1).tolist()])

    (tmp_path / "labels.txt").unlink()
    put(tmp_path / "a.json", drawing(shape("path", "line", [0, 0], [9, 9])))
    with pytest.raises(InputError, match=r"not 1; --unpainted rest"):
        read(tmp_path)


@pytest.mark.parametrize(
    "options", [{}, {"unpainted": "ignore"}, {"model_classes": ["background"]}]
)
def test_a_drawn_background_is_a_class_like_any_other(tmp_path, options):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.json", drawing(strip("background", 1), strip("path", 2)))
    assert read(tmp_path, **options) == (["background", "path"], [(IDS - 1).tolist()])


def test_a_painted_background_is_not_merged_with_cvats(tmp_path):
    put(tmp_path / "images/a.jpg")
    put(tmp_path / "SegmentationClass/a.png", np.uint8([(0, 0, 0), (9, 9, 1), (3, 2, 1)])[IDS])
    put(tmp_path / "labelmap.txt", "background:0,0,0::\nBackground:1,9,9::\nsoil:1,2,3::\n")
    painted = ["Background", "soil"], [(IDS - 1).tolist()]
    assert read(tmp_path) == read(tmp_path, ignored=["background"]) == painted
    assert read(tmp_path, model_classes=painted[0]) == painted
    assert read(tmp_path, unpainted="rest") == (["unpainted", *painted[0]], [IDS.tolist()])
    assert read(tmp_path, ignored=["Background"], unpainted="rest")[0] == ["unpainted", "soil"]


def test_cvat_raises_no_question_without_unpainted_pixels_or_with_ids_or_one_class(tmp_path):
    put(tmp_path / "images/a.jpg")
    put(tmp_path / "labelmap.txt", "background:0,0,0::\ncrop:1,9,9::\nsoil:1,2,3::\n")
    put(tmp_path / "SegmentationClass/a.png", np.uint8([(9, 9, 1), (3, 2, 1)])[IDS % 2])
    assert read(tmp_path) == (["crop", "soil"], [(IDS % 2).tolist()])
    for ids in IDS, np.dstack([IDS] * 3):
        put(tmp_path / "SegmentationClass/a.png", ids)
        assert read(tmp_path) == (["background", "crop", "soil"], [IDS.tolist()])
    put(tmp_path / "labelmap.txt", "background:0,0,0::\ncrop:1,9,9::\n")
    put(tmp_path / "SegmentationClass/a.png", np.uint8([(0, 0, 0), (9, 9, 1)])[IDS % 2])
    assert read(tmp_path) == (["background", "crop"], [(IDS % 2).tolist()])


@pytest.mark.parametrize("name", ["background", "Background"])
def test_cvat_has_a_label_for_every_shape_in_the_predictions(tmp_path, name):
    classes = [LabelClass(each, (1, 2, 3)) for each in ("crop", name)]
    mask = np.uint8([0, 1, 255])[IDS]
    with cvat.writing_masks(tmp_path / "masks.zip", classes) as add:
        add("a", mask)
    cvat.write_labels(tmp_path / "labels.json", classes)
    listed = [each["name"] for each in json.loads((tmp_path / "labels.json").read_text())]
    assert listed == ["crop", name]
    ZipFile(tmp_path / "masks.zip").extractall(tmp_path)
    names = {each.colour: each.name for each in read_labelmap(tmp_path / "labelmap.txt")}
    colours, instances = (
        cv2.imread(str(tmp_path / f"Segmentation{each}/a.png"))[0, ::20, ::-1].tolist()
        for each in ("Class", "Object")
    )
    assert [names[tuple(each)] for each in colours] == ["crop", name, "background"]
    assert [any(each) for each in instances] == [True, name != "background", False]


def test_labelme_as_people_save_it(tmp_path, capsys):
    left, right = ([x, 0] for x in (19, 20))
    shapes = [
        shape(" bäum ", "rectangle", left, [0, 39]),
        shape("Soil", "rectangle", right, [59, 39]),
    ]
    shapes.append(shape("__ignore__", "rectangle", [40, 0], [59, 39]))
    put(tmp_path / "images/a.JPG")
    put(tmp_path / "images/A.json", "\ufeff" + drawing(*shapes).replace("\n", "\r\n"))
    put(tmp_path / "images/b.json", drawing(*shapes, imageData=encoded(IMAGE)))
    put(tmp_path / "images/c.jpg")
    put(tmp_path / "images/calibration.json", "{}")
    assert read(tmp_path) == (["bäum", "Soil"], [np.uint8([0, 1, 255])[IDS].tolist()] * 2)
    assert "c.jpg" in capsys.readouterr().err
    put(tmp_path / "labels.txt", "__ignore__\nsoil\nbäum\n")
    assert read(tmp_path) == (["soil", "bäum"], [np.uint8([1, 0, 255])[IDS].tolist()] * 2)
    put(tmp_path / "masks/a.png", IDS)  # as `rfseg segment` might have
    with pytest.raises(InputError, match="labels both in"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "{", "not as labelme saves it"),
        ("a.json", "{}", "lacks 'shapes'"),
        ("a.json", drawing(imageWidth=40, imageHeight=60), "is 40x60, but its image is 60x40"),
        ("a.json", drawing(shape("x", "spiral", [0, 0])), "'spiral' is unknown"),
        ("a.json", drawing(shape("x", "circle", [0, 1e99], [0, 0])), "bad points"),
        (
            "a.json",
            drawing(shape("z", "point", [0, 0])),
            "class 'z', which is no class of .*labels.txt",
        ),
        ("a.json", drawing(shape(None, "point", [0, 0])), "has no name"),
        ("b.json", drawing(imagePath="lost.jpg"), "no image of the same name"),
    ],
)
def test_a_fault_in_a_drawing_is_named_with_its_file(tmp_path, name, text, cause):
    put(tmp_path / "a.jpg")
    put(tmp_path / "labels.txt", "x\ny")
    put(tmp_path / name, text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path)
