"""What the values of a label image stand for."""

import math
from itertools import combinations

import numpy as np
import pytest
from labelled import IDS, put, put_indexed, read
from PIL import Image

from rfseg_ros import InputError
from rfseg_ros.datasets.colours import fill_colours
from rfseg_ros.datasets.dataset import open_dataset

NAMES, TWO = ["sky", "grass", "brick"], IDS % 2


@pytest.fixture
def root(tmp_path):
    for name in "ab":
        put(tmp_path / f"images/{name}.jpg")
    return tmp_path


def put_masks(root, first, second=None):
    put(root / "labels/a.png", first)
    put(root / "labels/b.png", first if second is None else second)


@pytest.mark.parametrize(
    "white", [TWO * 255, np.dstack([TWO * 255] * 3), TWO.astype(np.uint16) * 65535]
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labelmap.txt", "other:0,0,0::\nroad:255,255,255::"),
        ("labelmap.txt", "road:255,255,255::\nother:0,0,0::"),
        ("labelmap.txt", "other:70,70,70::\nroad:128,64,128::"),
        ("labelmap.txt", "road:255,255,255::"),
        ("labelmap.txt", "other:0,0,0::\nroad:255,255,255::\ncar:1,2,3::"),
        ("class_names.txt", "other\nroad"),
        ("class_names.txt", "road\nbackground"),
        ("class_names.txt", "road"),
        ("_classes.csv", "0, other\n1, road"),
        ("_classes.csv", "0, other\n255, road"),
    ],
)
def test_white_is_a_class_in_black_and_white_masks(root, white, name, text):
    put(root / name, text)
    put_masks(root, white * 0, white)
    names, [empty, labels] = read(root)
    assert np.array_equal(np.equal(labels, names.index("road")), TWO)
    assert np.unique(empty).tolist() == [labels[0][0]] != [255]


def test_blurred_edges_do_not_turn_white_into_ignored(root):
    put(root / "class_names.txt", "other\nroad")
    blurred = TWO * 255
    blurred[0, 19], blurred[0, 20] = 1, 200
    put_masks(root, blurred)
    assert read(root)[1][0][0][18:22] == [0, 255, 255, 1]


def test_255_is_ignored_if_any_mask_has_ids(root):
    put(root / "labelmap.txt", "other:0,0,0::\nroad:255,255,255::")
    speck = TWO * 255
    speck[0, 0] = 1
    put_masks(root, TWO * 255, speck)
    assert read(root)[1] == [(TWO * 255).tolist(), speck.tolist()]


def test_white_among_three_classes_is_not_guessed(root):
    put(root / "class_names.txt", "\n".join(NAMES))
    put_masks(root, TWO * 255)
    with pytest.raises(InputError, match="only 0 and 255"):
        read(root)


@pytest.mark.parametrize(
    "palette",
    [
        [(90, 90, 90), (10, 200, 200), (180, 100, 100)],
        [(0, 0, 0), (0, 128, 0), (128, 0, 0)],  # Pascal VOC's, in another order
        [(0, 0, 0), (255, 255, 255), (9, 9, 9)],
        [(0, 0, 0)] * 3,
    ],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_names.txt", "\n".join(NAMES)),
        ("labelmap.txt", "sky:1,2,3::\ngrass:4,5,6::\nbrick:0,0,0::"),
    ],
)
def test_indices_under_any_palette_are_ids(root, palette, name, text):
    put(root / name, text)
    put_indexed(root / "labels/a.png", IDS * 0, palette)
    put_indexed(root / "labels/b.png", IDS, palette)
    assert read(root) == (NAMES, [(IDS * 0).tolist(), IDS.tolist()])


@pytest.mark.parametrize(
    ("name", "text", "palette"),
    [
        ("labelmap.txt", "a:1,2,3::\nb:4,5,6::\nc:7,8,9::", [(1, 2, 3), (4, 5, 6), (7, 8, 9)]),
        ("class_names.txt", "a\nb\nc", [(0, 0, 0), (128, 0, 0), (0, 128, 0)]),
        ("class_names.txt", "a\nb\nc", [(0, 0, 0), (1, 1, 1), (2, 2, 2)]),
    ],
)
def test_a_palette_that_an_optimiser_has_reordered_goes_by_colour(root, name, text, palette):
    put(root / name, text)
    put_indexed(root / "labels/a.png", 2 - IDS, palette[::-1])
    put_indexed(root / "labels/b.png", IDS, palette)
    assert read(root)[1] == [IDS.tolist()] * 2


def test_transparent_pixels_are_unlabeled(root):
    put(root / "labelmap.txt", "a:0,0,0::\nb:4,5,6::")
    put(root / "labels/a.png", np.uint8([(0, 0, 0, 255), (6, 5, 4, 99), (0, 0, 0, 0)])[IDS])
    put_indexed(root / "labels/b.png", IDS, [(0, 0, 0), (4, 5, 6), (0, 0, 0)], transparency=2)
    expected = [np.uint8([0, 1, 255])[IDS].tolist()] * 2
    assert read(root)[1] == expected
    Image.fromarray(np.uint8([(0, 255), (1, 255), (1, 0)])[IDS]).save(root / "labels/b.png")
    assert read(root)[1] == expected
    assert read(root, unpainted="rest") == (
        ["background", "a", "b"],
        [((IDS + 1) % 3).tolist()] * 2,
    )


def test_black_that_is_not_listed_needs_an_answer(root):
    put(root / "labelmap.txt", "a:1,2,3::\nb:4,5,6::")
    put_masks(root, np.uint8([(0, 0, 0), (3, 2, 1), (6, 5, 4)])[IDS])
    with pytest.raises(InputError, match=r"--unpainted rest.*--unpainted ignore"):
        read(root)
    assert read(root, unpainted="rest")[1] == [IDS.tolist()] * 2
    assert read(root, unpainted="ignore")[1] == [(IDS - 1).tolist()] * 2


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_jpeg_is_refused_whatever_its_name(root, suffix):
    put(root / "class_names.txt", "\n".join(NAMES))
    put(root / "labels/a.png", IDS)
    Image.fromarray(IDS).save(root / f"labels/b.{suffix}", "JPEG")
    with pytest.raises(InputError, match="is a JPEG"):
        read(root)


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("photos/{:03}_image", "drawn/{:03}_annotation"),
        ("photos/img{}", "drawn/mask_{:04}"),
        ("photos/um_{}", "drawn/um_road_{}"),
        ("photos/x_{}_leftImg8bit", "drawn/x_{}_gtFine_labelIds"),
        ("photos/{}", "photos/drawn/{}.jpg"),
        ("drawn/photos/{}", "drawn/{}"),
        ("photos/{}_image", "photos/{}_annotation"),
    ],
)
def test_any_two_folders_pair_up_by_the_common_part(tmp_path, image, label):
    for number in 1, 2, 10:
        put(tmp_path / f"{image.format(number)}.jpg")
        put(tmp_path / f"{label.format(number)}.png", IDS * 0 + number)
    images, labels = ((tmp_path / each).parent for each in (image, label))
    dataset = open_dataset(labels, images=images, labels=labels)
    assert [each.name for each in dataset.labelmap.classes] == ["class_1", "class_2", "class_10"]
    assert [ids[0, 0] for _, ids in dataset] == [0, 1, 2]
    assert dataset.names == [f"{image.format(n)}.jpg".rpartition("/")[2] for n in (1, 2, 10)]


def test_different_numbers_never_pair_up(tmp_path):
    put(tmp_path / "images/day1_001.jpg")
    put(tmp_path / "labels/day2_001.png", IDS)
    with pytest.raises(InputError, match="has no label image"):
        read(tmp_path)


def test_common_names_get_natural_colours_that_do_not_decode_labels(root):
    put(root / "class_names.txt", "Sky\ntall grass\nobstacles")
    put_masks(root, np.uint8([(0, 0, 0), (0, 0, 128), (0, 128, 0)])[IDS])  # Pascal VOC's
    dataset = open_dataset(root)
    assert [np.argmax(each.colour) for each in dataset.labelmap.classes] == [2, 1, 0]
    assert np.array_equal(next(iter(dataset))[1], IDS)


def test_colours_are_distinct():
    names = ["grass", "dry grass", "lawn", "meadow", "road", "not road", "sky", "x", "y", "z"]
    assert min(math.dist(*pair) for pair in combinations(fill_colours(names, [None] * 10), 2)) >= 40
    assert len({(0, 0, 0), *fill_colours(["grass"] * 255, [None] * 255)}) == 256
