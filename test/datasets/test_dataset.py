import cv2
import numpy as np
import pytest
from PIL import Image

from rfseg_ros import InputError
from rfseg_ros.datasets.dataset import open_dataset

LABELMAP = (
    "# label:color_rgb:parts:actions\nroad:1,2,3::\nvoid:0,0,0::\nbäum:9,8,7::\nroad:4,5,6::\n"
)
LINES = np.arange(4, dtype=np.uint8).repeat(25) * np.ones((30, 1), np.uint8)
EXPECTED = np.uint8([0, 255, 1, 0])[LINES]
COLOURS = np.uint8([(3, 2, 1), (0, 0, 0), (7, 8, 9), (6, 5, 4)])[LINES]


def write(path, image=COLOURS):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])


@pytest.fixture
def root(tmp_path):
    (tmp_path / "labelmap.txt").write_text(LABELMAP, encoding="utf-8")
    write(tmp_path / "images/a.jpg")
    write(tmp_path / "labels/a.png", LINES)
    return tmp_path


@pytest.mark.parametrize(
    "labels",
    [
        LINES,
        LINES.astype(np.uint16),
        np.where(LINES == 1, 255, LINES).astype(np.uint8),
        np.dstack([LINES] * 3),
        np.dstack([LINES] * 3).astype(np.uint16),
        COLOURS,
        cv2.cvtColor(COLOURS, cv2.COLOR_BGR2BGRA).astype(np.uint16) * 257,
    ],
)
def test_ids_and_colours_give_the_same_classes(root, labels):
    write(root / "labels/a.png", labels)
    dataset = open_dataset(root)
    assert dataset.labelmap.classes == (("road", (1, 2, 3)), ("bäum", (9, 8, 7)))
    [(_, read)] = dataset
    assert np.array_equal(read, EXPECTED)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LABELMAP.replace("\n", "\r\n"),
        LABELMAP.replace("\n", " \n\n\t").replace(",", " , ").replace(":", " : "),
        LABELMAP.replace("::", "").replace("void", "Unlabeled").replace("road:4", "ROAD:4").strip(),
    ],
)
def test_a_labelmap_as_people_save_it_reads_the_same(root, text):
    clean = open_dataset(root).labelmap.classes
    (root / "labelmap.txt").write_bytes(text.encode())
    dataset = open_dataset(root)
    assert dataset.labelmap.classes == clean
    assert np.array_equal(next(iter(dataset))[1], EXPECTED)


def test_letter_case_suffixes_and_hidden_files_do_not_matter(root):
    write(root / "images/Frame 10.JPG")
    write(root / "labels/frame 10_L.PNG")
    write(root / "images/Frame 9.png")
    write(root / "labels/Frame 9.png")
    for litter in "._a.jpg", "Thumbs.db":
        (root / "images" / litter).write_text("litter")
    (root / "images").rename(root / "Images")
    names = [(image.name, labels.name) for image, labels in open_dataset(root).pairs]
    assert names == [("a.jpg", "a.png"), ("Frame 9.png",) * 2, ("Frame 10.JPG", "frame 10_L.PNG")]


def test_splits_are_lists_or_pairs_of_folders(root):
    for name in "images/b.1.jpg", "labels/b.1.png", "val/c.png", "valannot/c.png":
        write(root / name)
    (root / "train.txt").write_text("images\\a.jpg\r\n\r\n")
    (root / "night.txt").write_text("b.1\n")

    def stems(*arguments):
        return [image.stem for image, _ in open_dataset(root, *arguments).pairs]

    assert stems(None, ["train"]) == ["a"]
    assert stems(None, ["test", "val"]) == ["c"]
    assert stems("Night") == ["b.1"]
    with pytest.raises(InputError, match="no split test; its splits: train, val"):
        stems("test")


def test_one_bit_labels_hold_ids_or_colours(root):
    cv2.imwrite(str(root / "labels/a.png"), LINES % 2, [cv2.IMWRITE_PNG_BILEVEL, 1])
    (root / "labelmap.txt").write_text("grass:0,0,0::\npath:9,9,9::")
    assert np.array_equal(next(iter(open_dataset(root)))[1], LINES % 2)
    (root / "labelmap.txt").write_text("path:255,255,255::\ngrass:0,0,0::")
    assert np.array_equal(next(iter(open_dataset(root)))[1], 1 - LINES % 2)


@pytest.mark.parametrize("mode", [None, "P", "RGBA"])
def test_images_and_labels_are_both_turned_upright(root, mode):
    def write_upside_down(path, image, mode):
        exif = Image.Exif()
        exif[0x112] = 3
        Image.fromarray(image[::-1, ::-1]).convert(mode).save(path, exif=exif)

    ids = np.uint8([0, 2]).repeat(16) * np.ones((16, 1), np.uint8)  # whole JPEG blocks stay exact
    write_upside_down(root / "images/a.jpg", ids * 100, "L")
    write(root / "labels/a.png", ids)
    if mode:
        write_upside_down(root / "labels/a.png", ids, mode)
    [(image, labels)] = open_dataset(root)
    assert np.array_equal(labels, ids // 2)
    assert np.array_equal(labels, image[..., 0] > 100)


def test_a_few_stray_pixels_are_ignored(root):
    strayed = COLOURS.copy()
    strayed[0, :2] = 77
    write(root / "labels/a.png", strayed)
    [(_, labels)] = dataset = open_dataset(root)
    assert labels[0, :3].tolist() == [255, 255, 0]
    assert dataset.strays == {root / "labels/a.png": 2}

    strayed[1:] = 0  # now they are a real part of a sparse label image
    write(root / "labels/a.png", strayed)
    with pytest.raises(InputError, match="colour 77,77,77"):
        list(open_dataset(root))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labelmap.txt", b"road:1,2,3::\ncar:1,2::", "line 2: expected 'name:R,G,B::'"),
        ("labelmap.txt", b"road:1,2,300::", "line 1"),
        ("labelmap.txt", b"road:1,2,3::\nvoid:0,0,0::", "2 to 255 classes, not 1"),
        ("labelmap.txt", LABELMAP.encode("latin-1"), "not UTF-8"),
        ("train.txt", b"a.jpg\nlost.jpg", "line 2: there is no image 'lost.jpg'"),
        ("train.txt", b"", "lists no images"),
        ("images/a.jpg", b"", r"a\.jpg is damaged"),
        ("images/a.png", COLOURS, "same name"),
        ("images/b.jpg", COLOURS, r"b\.jpg has no label image"),
        ("labels/b.png", COLOURS, r"b\.png has no image"),
        ("labels/a.png", LINES[:10], "is 100x10, but its image is 100x30"),
        ("labels/a.png", LINES + 1, "has id 4"),
        ("labels/a.png", COLOURS[..., ::-1], "has the colour 3,2,1"),
    ],
)
def test_a_fault_is_named(root, name, content, cause):
    if isinstance(content, bytes):
        (root / name).write_bytes(content)
    else:
        write(root / name, content)
    with pytest.raises(InputError, match=cause):
        list(open_dataset(root, usual=["train"]))


def test_one_colour_for_two_classes_is_refused_only_for_colour_labels(root):
    (root / "labelmap.txt").write_text(LABELMAP + "car:1,2,3::", encoding="utf-8")
    assert np.array_equal(next(iter(open_dataset(root)))[1], EXPECTED)
    write(root / "labels/a.png", COLOURS)
    with pytest.raises(InputError, match="1,2,3 to more than one class"):
        list(open_dataset(root))
