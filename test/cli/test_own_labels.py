"""What `train` decides about a dataset, and writes into it."""

import errno
import shutil
from pathlib import Path

import numpy as np
import pytest
from labelled import IDS, drawing, put, strip

from rfseg_ros import load_model

IDS_FILE = ".rfseg_class_ids.json"


@pytest.fixture
def train(rfseg):
    """Returns the model's classes; what it printed is in `train.printed`."""

    def run(*arguments, output="model.npz"):
        quick = "--trees=1", "--stages=1", "--no-holdout", "--overwrite"
        run.printed = rfseg("train", *arguments, "-o", output, *quick) + rfseg.warnings
        return [each.name for each in load_model(output).classes]

    return run


def draw(*names):
    put(Path("field/a.jpg"))
    put(Path("field/a.json"), drawing(*(strip(name, id_) for id_, name in enumerate(names))))


def export(folder, *names):
    """As Roboflow does, with a list that is sorted anew."""
    put(Path(folder, "a.jpg"))
    put(Path(folder, "a_mask.png"), IDS % len(names))
    put(Path(folder, "_classes.csv"), "".join(f"{i}, {n}\n" for i, n in enumerate(sorted(names))))


def test_labelme_ids_outlast_a_new_class_under_any_model_name(train):
    draw("path")
    assert train("field") == ["background", "path"]
    draw("path", "grass")
    assert train("field", output="second.npz") == ["background", "path", "grass"]
    assert "0 background, 1 path, 2 grass" in train.printed
    draw("path", "grass", "cone")
    assert train("field", output="third.npz") == ["background", "path", "grass", "cone"]
    colours = [load_model(name).classes[:3] for name in ("second.npz", "third.npz")]
    assert colours[0] == colours[1]


def test_a_fresh_export_keeps_the_ids_of_the_earlier_model(train):
    export("monday", "path", "tree")
    train("monday")
    export("friday", "path", "tree", "grass")
    shutil.make_archive("friday", "zip", "friday")
    assert train("friday.zip", output="new.npz") == ["grass", "path", "tree"]
    assert train("friday.zip", "--ids-from", "model.npz", output="new.npz")[-1] == "grass"
    assert train("friday") == ["path", "tree", "grass"]
    assert train("friday", "--ignore", "path") == ["grass", "tree"]
    assert "the id of 'grass' is 0, not 2" in train.printed
    export("other", "sea", "boat")
    assert train("other") == ["boat", "sea"]


def test_a_file_of_the_user_is_not_replaced(train):
    draw("path", "grass")
    put(Path("field", IDS_FILE), "mine")
    train("field")
    assert Path("field", IDS_FILE).read_text() == "mine"


@pytest.mark.parametrize(
    ("values", "name", "found"),
    [
        ([0, 7, 255], "_classes.csv", ["class_0", "class_7"]),
        ([0, 128, 255], "_classes.csv", ["class_0", "class_128", "class_255"]),
        ([(3, 2, 1), (3, 2, 1), (6, 5, 4)], "labelmap.txt", ["class_010203", "class_040506"]),
    ],
)
def test_train_writes_a_class_list_to_name_and_evaluate_writes_nothing(
    rfseg, train, values, name, found
):
    put(Path("photos/001_image.png"))
    put(Path("drawn/001_annotation.png"), np.uint8(values)[IDS])
    folders, listed = ("--images", "photos", "--labels", "drawn"), Path("drawn", name)
    assert train(*folders) == found
    assert str(listed) in train.printed
    listed.write_text(text := listed.read_text().replace(found[1], "path"))
    assert train(".", *folders, output="named.npz")[1] == "path"
    assert listed.read_text() == text

    listed.unlink()
    before = set(Path().rglob("*"))
    assert found[1] in rfseg("evaluate", "model.npz", *folders)
    assert set(Path().rglob("*")) == before


def test_a_read_only_dataset_trains(train, monkeypatch):
    def open_read_only(path, mode="r", *arguments, **options):
        if "r" not in mode and path.parent.name == "field":
            raise OSError(errno.EROFS, "Read-only file system")
        return open(path, mode, *arguments, **options)  # noqa: PTH123

    draw("path", "grass")
    put(Path("masks/field/a.jpg"))
    put(Path("masks/field/a_mask.png"), IDS)
    monkeypatch.setattr(Path, "open", open_read_only)
    assert train("field") == ["grass", "path"]
    assert "Read-only" in train.printed
    assert train("masks/field") == ["class_0", "class_1", "class_2"]
    assert "Read-only" in train.printed
