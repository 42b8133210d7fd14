"""Each tool's export, laid out as its documentation or source has it."""

import base64
import json
import struct
import zlib

import cv2
import numpy as np
import pytest

from rfseg_ros import InputError
from rfseg_ros.datasets.class_lists import voc_colour
from rfseg_ros.datasets.dataset import open_dataset

IDS = np.arange(3, dtype=np.uint8).repeat(20) * np.ones((40, 1), np.uint8)
IMAGE = np.dstack([IDS * 100] * 3)


def put(path, content=IMAGE):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_text = isinstance(content, str)
    path.write_bytes(content.encode() if is_text else cv2.imencode(path.suffix, content)[1])


def put_palette_png(path, ids):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", *ids.shape[::-1], 8, 3, 0, 0, 0))
        + chunk(b"PLTE", np.uint8([voc_colour(index) for index in range(256)]).tobytes())
        + chunk(b"IDAT", zlib.compress(np.pad(ids, [(0, 0), (1, 0)]).tobytes()))
        + chunk(b"IEND", b"")
    )


def read(root, *arguments, **options):
    dataset = open_dataset(root, *arguments, **options)
    return [each.name for each in dataset.labelmap.classes], [ids.tolist() for _, ids in dataset]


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
    assert read(tmp_path, None, ["train"]) == (["background", "crop", "soil"], [IDS.tolist()] * 2)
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
    put_palette_png(tmp_path / "SegmentationClass/2007_1.png", ids)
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


def shape(label, kind, *points, **others):
    return {"label": label, "shape_type": kind, "points": points, "group_id": None, **others}


def drawing(*shapes, **changes):
    content = {
        "shapes": shapes,
        "imagePath": "a.jpg",
        "imageData": None,
        "imageHeight": 40,
        "imageWidth": 60,
    }
    return json.dumps(content | changes, ensure_ascii=False, indent=2)


def encoded(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


YS, XS = np.indices(IDS.shape)


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (shape("x", "polygon", [0, 0], [30.2, 0], [0, 29.8]), XS + YS <= 30),
        (shape("x", "rectangle", [99, 9], [20, -5]), (XS >= 20) & (YS <= 9)),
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
        ("b.json", drawing(), "no image of the same name"),
    ],
)
def test_a_fault_in_a_drawing_is_named_with_its_file(tmp_path, name, text, cause):
    put(tmp_path / "a.jpg")
    put(tmp_path / "labels.txt", "x\ny")
    put(tmp_path / name, text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path)
