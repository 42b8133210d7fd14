import base64
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from rfseg_ros import Segmenter, evaluate
from rfseg_ros.cli.main import main
from rfseg_ros.datasets.dataset import open_dataset

QUICK = "--trees", 4, "--stages", 2


def test_copies_do_not_raise_the_scores_of_train(rfseg, drive, tmp_path):
    drive.save(tmp_path / "data", [0, 100, 200, 300])
    for path in list(tmp_path.glob("data/*/0*")):
        for prefix in "ab":
            shutil.copy(path, path.with_name(prefix + path.name))
    printed = rfseg("train", "data", "-o", "own.npz", *QUICK)
    assert "These scores rest on 1 image and" in printed
    assert "nearly equal an earlier one, and count as it: 8" in printed
    assert "learnt from all 12 images" in printed


def test_evaluate_counts_the_images_that_the_model_learnt_from(rfseg, drive, model, model_path):
    drive.save(Path("data"), [20, 40, 1010, 1510])
    copy = cv2.resize(cv2.imread("data/images/0000.jpg"), None, fx=0.7, fy=0.7)
    cv2.imwrite("data/images/0000.jpg", cv2.resize(copy, (192, 144)))
    assert "The model learnt from 2 of these images" in rfseg("evaluate", model_path, "data")
    assert "the first is 0000.jpg" in rfseg.warnings
    assert evaluate(model, "data")["learnt_images"] == 2
    assert evaluate(replace(model, fingerprints=None), "data")["learnt_images"] is None


def test_scores_name_the_images_and_classes_that_they_rest_on(rfseg, drive, model, model_path):
    pytest.importorskip("matplotlib")
    drive.save(Path("data"), [1010, 1510, 2010])
    halves = np.uint8([0, 1]).repeat(72)[:, None].repeat(192, axis=1)
    labels = halves, halves, np.full_like(halves, 255)
    for path, each in zip(sorted(Path("data/labels").iterdir()), labels, strict=True):
        cv2.imwrite(str(path), each)
    names = [each.name for each in model.classes]
    printed = rfseg("evaluate", model_path, "data", "--report", "r.html")
    for text in printed, Path("r.html").read_text():
        assert f"rest on 2 images and 2 of {len(names)} classes: {names[0]}, {names[1]}." in text
        assert f"Not scored, for lack of labels: {', '.join(names[2:])}." in text


def test_one_class_under_another_name_is_scored_against_the_rest(rfseg, drive, model, model_path):
    pytest.importorskip("matplotlib")
    drive.save(Path("data"), [1010])
    [(image, labels)] = open_dataset(Path("data"))
    road = [each.name for each in model.classes].index("road")
    truth, mask = labels == road, Segmenter(model).segment(image).mask == road
    cv2.imwrite("data/labels/0000.png", truth.astype(np.uint8))
    Path("data/labelmap.txt").write_text("other:9,9,9::\n<tar>:1,2,3::\n")
    options = "--map", "<tar>=road", "--against-rest", "road", "--report", "r.html", "--json"
    scores = json.loads(rfseg("evaluate", model_path, "data", *options))
    assert {row["name"]: row["iou"] for row in scores["classes"]} == pytest.approx(
        {
            "road": 100 * (truth & mask).sum() / (truth | mask).sum(),
            "all else": 100 * (~truth & ~mask).sum() / (~truth | ~mask).sum(),
        }
    )
    assert scores["calibration_error"] is None
    page = Path("r.html").read_text()
    assert f"{100 * (truth == mask).mean():.1f}% right" in page
    assert "Counted as road: &lt;tar&gt;." in page
    pictures = re.findall(r'image/png;base64,([^"]*)', page)
    for picture, is_road in zip(pictures, (truth, mask), strict=True):
        shown = cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), cv2.IMREAD_COLOR)
        colours = scores["colours"]["road"], scores["colours"]["all else"]
        assert np.array_equal(shown[..., ::-1], np.where(is_road[..., None], *colours))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--map road", "OLD=NEW"),
        ("--map car=road --map car=sky", "two new names"),
        ("--curve data/test/labels/0000.png --overwrite", "may be a label"),
        ("--curve data/train/labels/0000.png --overwrite", "may be a label"),
        ("--curve linked/labels/0000.png --overwrite", "may be a label"),
        ("--report model.html --overwrite", "is the model"),
    ],
)
def test_a_mistake_replaces_nothing(options, cause, drive, model_path, rfseg, capsys):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    drive.save(Path("data/test"), [0])
    drive.save(Path("linked"), [0])
    Path("data/train").symlink_to("../linked")
    shutil.copy(model_path, "model.html")
    before = contents()
    assert main(["evaluate", "model.html", "data", *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert contents() == before


def test_earlier_outputs_in_the_datasets_folder_can_be_replaced(rfseg, drive, model_path):
    pytest.importorskip("matplotlib")
    drive.save(Path("data"), [0])
    options = "--curve", "data/curve.png", "--report", "data/report.html", "--overwrite"
    rfseg("evaluate", model_path, "data", *options)
    rfseg("evaluate", model_path, "data", *options, "--against-rest", "road")
    assert "all else" in Path("data/report.html").read_text()


def test_what_yolo_leaves_unpainted_is_part_of_the_rest(rfseg, drive, model_path):
    drive.save(Path("data"), [0])
    Path("data/labels/0000.png").unlink()
    Path("data/labelmap.txt").unlink()
    Path("data/labels/0000.txt").write_text("0 0 0 1 0 1 .25 0 .25\n1 0 .75 1 .75 1 1 0 1")
    Path("data/classes.txt").write_text("sky\nroad")
    scores = json.loads(rfseg("evaluate", model_path, "data", "--against-rest", "road", "--json"))
    assert scores["labelled"] == 100
