"""From a recording and a few labels to a model, and on to the next frames."""

import json
import sys
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from bags import write_bag

from rfseg_ros.cli.main import main
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.predictions import write_prediction
from rfseg_ros.datasets.synthetic_street import CLASSES
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.labels import LabelClass
from rfseg_ros.training import validation
from rfseg_ros.training.examples import load_examples

QUICK = "--stages", 2, "--trees", 8


@pytest.fixture
def field(drive, tmp_path):
    write_dataset(tmp_path / "field", CLASSES, map(drive.frame, range(0, 400, 100)), ".png")
    write_bag(tmp_path / "flight", [drive.frame(each)[0] for each in range(15, 400, 30)])
    return tmp_path / "field"


def test_a_second_round_needs_no_network(rfseg, field, teacher_network, tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "choose_trust", lambda *_: 0.5)
    (tmp_path / "private/net").mkdir(parents=True)
    command = "train", "field", "-o", "f.npz", "--unlabelled", "flight", *QUICK, "--overwrite"
    printed = rfseg(*command, "--notes", "Ours.", "--teacher", tmp_path / "private/net")
    assert "supplies up to 50%" in printed
    assert "all 4 images and 13 model-labelled frames" in printed
    notes = json.loads(rfseg("info", "f.npz", "--json"))["notes"]
    assert notes == "Ours. It also learnt from 13 model-labelled frames; their teacher was net."
    assert teacher_network.calls == 2 * 4 + 13
    rfseg(*command, "--no-holdout")
    rfseg("extract", "flight", "-o", "more", "-n", 2, "--teacher", "--dataset", "field")
    assert teacher_network.calls == 2 * 4 + 13


def test_unfamiliar_frames_are_reported_and_picked_first(rfseg, drive, model_path, tmp_path):
    images = [drive.frame(each)[0] for each in range(500, 700, 40)]
    images[2] = cv2.GaussianBlur(images[2], (1, 9), 0)
    write_bag(tmp_path / "shaken", images)
    rfseg("segment", "shaken", "-o", "masks", "--model", model_path)
    assert "1 of 5 frames are unlike the model's training images" in rfseg.warnings
    rfseg("extract", "shaken", "-o", "more", "-n", 1, "--model", model_path)
    assert len(list(tmp_path.glob("more/images/*_000002.png"))) == 1


def test_the_datasets_own_unlabelled_images_count(rfseg, field, teacher_network, capsys):
    (field / "labels/0001.png").unlink()
    cv2.imwrite(str(field / "labels/0002.png"), np.full((144, 192), 255, np.uint8))
    assert main(["train", "field", "-o", "f.npz"]) == 1
    assert "has no label image" in capsys.readouterr().err
    printed = rfseg("train", "field", "-o", "f.npz", "--no-holdout", *QUICK, "--unlabelled")
    assert "all 2 images and 2 model-labelled frames" in printed
    assert "left out" not in rfseg.warnings


def test_with_nothing_to_label_the_teacher_is_not_used(rfseg, field, teacher_network):
    rfseg("train", "field", "-o", "f.npz", "--no-holdout", *QUICK, "--unlabelled", "field/images")
    assert "the teacher is not used" in rfseg.warnings
    assert teacher_network.calls == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train field -o f.npz --unlabelled flight", 'run `pip install ".[teacher]"`'),
        ("extract flight -o field --teacher", 'run `pip install ".[teacher]"`'),
        ("train field -o f.npz --unlabelled flight lost.mcap", "lost.mcap does not exist"),
        ("train field -o f.npz --topic /image", "a topic needs a bag"),
        ("train flight -o f.npz --unlabelled field", "such as field/images"),
        ("extract flight -o new --teacher", "label some frames in new first"),
        ("extract flight -o more --labelme", "--labelme needs a --model or --teacher"),
        ("extract flight -o more --dataset field", "--dataset needs --teacher"),
    ],
)
def test_one_line_says_what_to_do(rfseg, field, monkeypatch, capsys, command, cause):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(command.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_extract_finds_what_the_teacher_doubts_and_predicts_it(
    rfseg, field, drive, teacher_network, tmp_path, capsys
):
    images = [drive.frame(each)[0] for each in range(10, 400, 60)]
    truth = drive.frame(190)[1]
    images[3][:, :60] = 255 - images[3][:, :60]
    write_bag(tmp_path / "day2", images)
    options = "--teacher", "--dataset", "field", "--predictions", "--labelme"
    rfseg("extract", "day2", "-o", "more", "-n", 1, *options)
    [drawing] = tmp_path.glob("more/images/*_000003.json")
    assert f"SegmentationClass/{drawing.stem}.png" in ZipFile("more/predictions.zip").namelist()

    assert main(["train", "more", "-o", "m.npz"]) == 1
    assert "only predictions that nobody has corrected" in capsys.readouterr().err
    content = json.loads(drawing.read_text())
    content["shapes"][0]["points"][0][0] += 1
    drawing.write_text(json.dumps(content))
    [(_, labels)] = dataset = open_dataset(tmp_path / "more")
    ids = np.full(256, 255)
    ids[: len(dataset.labelmap.classes)] = [
        [name for name, _ in CLASSES].index(each.name) for each in dataset.labelmap.classes
    ]
    assert (ids[labels] == truth)[:, 70:].mean() > 0.85


@pytest.mark.parametrize("first", ["field", "background"])
def test_polygons_give_the_mask_again_with_its_holes_and_islands(tmp_path, first, capsys):
    classes = [LabelClass(name, (0, 0, 0)) for name in (first, "path")]
    mask = np.zeros((200, 300), np.uint8)
    for radius, label in (90, 1), (60, 0), (30, 1):
        cv2.circle(mask, (150, 100), radius, label, cv2.FILLED)
    for name in "changed", "unchanged":
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.dstack([mask] * 3))
        write_prediction(tmp_path / f"{name}.png", mask, classes)
        content = json.loads((tmp_path / f"{name}.json").read_text())
        assert ("background" in {each["label"] for each in content["shapes"]}) is False
        content["shapes"][-1]["points"][0][0] += name == "changed"
        (tmp_path / f"{name}.json").write_text(json.dumps(content, indent=2))
    [(_, labels)] = dataset = open_dataset(tmp_path)
    assert [each.name for each in dataset.labelmap.classes] == [first, "path"]
    assert (labels == mask).mean() > 0.97
    assert load_examples(dataset).corrected == [0]
    assert dataset.unlabelled == [tmp_path / "unchanged.png"]
    assert "do not count as labels: 1 in all" in capsys.readouterr().err
