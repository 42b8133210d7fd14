"""Unusual cameras, and what `segment` and `extract` leave on the disk."""

import json
import shutil

import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")

from bags import write_bag

from rfseg_ros import Segmenter
from rfseg_ros.cli.main import main
from rfseg_ros.datasets.synthetic_street import CLASSES, ROAD
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.images.drawing import Palette


@pytest.fixture(scope="module")
def frames(drive):
    return np.array([drive.frame(600 + 5 * step)[0] for step in range(4)])


def read_all(folder):
    return np.array(
        [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.iterdir())]
    )


def test_a_12_bit_bag_gives_the_8_bit_frames_and_masks(rfseg, frames, model_path, tmp_path):
    for name, pictures in ("usual", frames), ("deep", np.uint16(frames) << 4):
        write_bag(tmp_path / name, pictures)
        rfseg("segment", name, "-o", f"{name}_masks", "--model", model_path)
    assert "taken as 12-bit data" in rfseg.warnings
    assert np.array_equal(read_all(tmp_path / "deep_masks"), read_all(tmp_path / "usual_masks"))
    rfseg("extract", "deep", "-o", "field", "-n", 4)
    assert np.array_equal(read_all(tmp_path / "field/images"), frames)


def test_grey_frames_for_a_colour_model_are_reported_once(rfseg, frames, tmp_path):
    write_bag(tmp_path / "grey", frames[..., [1, 1, 1]])
    for command in ["segment"], ["extract", "-n", 1]:
        rfseg(*command, "grey", "-o", command[0], "--model", "street")
        assert rfseg.warnings.count("are grey, but the model was trained on colour") == 1


def test_extract_takes_no_frame_twice_by_another_path(rfseg, frames, tmp_path):
    [file] = write_bag(tmp_path / "flight", frames).glob("*.mcap")
    rfseg("extract", "flight", "-o", "field", "-n", 3)
    rfseg("extract", file.rename(tmp_path / "flight_0.mcap"), "-o", "field", "-n", 3)
    assert "only 1 new frames" in rfseg.warnings
    assert sorted(map(bytes, read_all(tmp_path / "field/images"))) == sorted(map(bytes, frames))


def test_overwriting_leaves_no_earlier_mask_and_nothing_else_goes(rfseg, dataset, tmp_path, capsys):
    rfseg("segment", dataset / "images", "-o", "out")
    label = shutil.copy(dataset / "labels/0005.png", tmp_path / "out/mine.png")
    photo = shutil.copy(dataset / "images/0005.jpg", tmp_path / "new.jpg")
    assert main(["segment", "new.jpg", "-o", "out"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    rfseg("segment", "new.jpg", "-o", "out", "--overwrite")
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["mine.png", "new.png"]
    for output in "out", "out/mine.png":
        assert (
            main(["segment", str(shutil.copy(photo, "mine.jpg")), "-o", output, "--overwrite"]) == 1
        )
        assert "may be a label" in capsys.readouterr().err
    (tmp_path / "out/_classes.csv").write_text("0,road")
    assert main(["segment", "new.jpg", "-o", "out", "--overwrite"]) == 1
    assert "a dataset's labels" in capsys.readouterr().err
    assert label.read_bytes() == (dataset / "labels/0005.png").read_bytes()


def test_one_picture_gives_an_overlay_without_the_ignored_part(rfseg, frames, model, model_path):
    cv2.imwrite("photo.png", frames[0])
    cv2.imwrite("bonnet.png", np.uint8([[0], [0], [0], [255]]))
    expected = Segmenter(model).segment(frames[0]).mask
    expected[108:] = 255
    for output in "mask.png", "overlay.jpg":
        rfseg(
            "segment",
            "photo.png",
            "-o",
            output,
            "--model",
            model_path,
            "--ignore-mask",
            "bonnet.png",
        )
    assert np.array_equal(cv2.imread("mask.png", cv2.IMREAD_UNCHANGED), expected)
    overlay = Palette(model.classes).overlay(frames[0], expected).astype(int)
    assert abs(cv2.imread("overlay.jpg")[:144] - overlay).mean() < 5


def test_ground_draws_the_road_from_above_at_its_true_width(rfseg, drive, model_path, tmp_path):
    frame, labels = drive.frame(534.07)  # in the middle of the road, which is 9 m wide
    frame[labels == ROAD] = 0, 255, 0
    write_bag(tmp_path / "drive", [frame], driving=True)
    options = (
        "--camera-mount",
        0,
        0,
        1.6,
        0,
        0,
        0,
        "--max-range",
        20,
        "--model",
        model_path,
        "--costs",
        "road=0",
    )
    for number, source in enumerate([[], ["--fov", 64]]):
        rfseg("ground", "drive", "-o", f"{number}.jpg", *options, *source)
        from_above = cv2.imread(f"{number}.jpg")[:, -1440:-720].astype(int)
        lines = np.flatnonzero(np.diff(from_above[680, :300, 0]) < -20)
        is_road = from_above[..., 1] - from_above[..., 0] > 100
        width = np.percentile(is_road.sum(axis=1), 95) / np.median(np.diff(lines))
        assert width == pytest.approx(9, abs=0.6)


def test_thermal_frames_train_and_segment_as_well_as_grey_ones(rfseg, drive, rng, tmp_path):
    def grey_and_labels(distance):
        frame, labels = drive.frame(distance)
        return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), labels

    def heat(grey):  # the whole scene warms and cools
        return np.uint16(
            rng.integers(28000, 30000) + 8 * grey.astype(int) + rng.integers(8, size=grey.shape)
        )

    learnt, unseen = (
        list(map(grey_and_labels, range(start, start + 200, 20))) for start in (0, 600)
    )
    right = {}
    for name, camera in ("grey", lambda grey: np.dstack([grey] * 3)), ("thermal", heat):
        for part, pairs in ("first", learnt), ("second", unseen):
            write_bag(tmp_path / f"{name}_{part}", [camera(grey) for grey, _ in pairs])
        rfseg("extract", f"{name}_first", "-o", f"{name}_frames", "-n", 10)
        frames = read_all(tmp_path / f"{name}_frames/images")
        write_dataset(
            tmp_path / name, CLASSES, zip(frames, (each for _, each in learnt), strict=True), ".png"
        )
        rfseg("train", name, "-o", f"{name}.npz", "--stages", 2, "--trees", 16, "--no-holdout")
        rfseg(
            "segment",
            f"{name}_second",
            "-o",
            f"{name}_out",
            "--model",
            f"{name}.npz",
            "--no-propagation",
        )
        right[name] = np.mean(read_all(tmp_path / f"{name}_out") == [each for _, each in unseen])
    assert right["thermal"] > right["grey"] - 0.03 > 0.7


def test_a_12_bit_dataset_scores_as_the_8_bit_one(rfseg, drive, model_path, tmp_path):
    pairs = [drive.frame(distance) for distance in (600, 700)]
    write_dataset(tmp_path / "usual", CLASSES, pairs, ".png")
    write_dataset(
        tmp_path / "deep", CLASSES, [(np.uint16(image) << 4, ids) for image, ids in pairs], ".png"
    )
    runs = ["usual"], ["deep"], ["deep", "--bit-depth", 16]
    usual, deep, dark = (
        json.loads(rfseg("evaluate", model_path, *run, "--json"))["miou"] for run in runs
    )
    assert usual == deep > dark


def test_train_stores_costs_and_keeps_them_when_it_replaces_the_model(rfseg, dataset):
    quick = dataset, "-o", "own.npz", "--stages", 1, "--trees", 2, "--no-holdout"
    rfseg("train", *quick, "--costs", "Road=0, sidewalk=50")
    rfseg("train", *quick, "--costs", "sky=unknown, sidewalk=70", "--overwrite")
    assert json.loads(rfseg("info", "own.npz", "--json"))["costs"] == {
        "road": 0,
        "sidewalk": 70,
        "sky": "unknown",
    }
