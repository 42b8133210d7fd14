import json
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from blind_frames import blind_frames

from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
from rfseg_ros.cli.main import main
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.recordings.video_writer import write_video


@pytest.fixture
def video(drive, tmp_path):
    write_video(tmp_path / "drive.avi", (drive.frame(600 + step / 9)[0] for step in range(5)), 12)
    return tmp_path / "drive.avi"


def read_masks(folder):
    return [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.iterdir())]


def test_segment_warns_of_an_image_that_is_shrunk_like_a_mosaic(rfseg, model_path, drive):
    for times in 4, 13:
        cv2.imwrite(f"{times}.jpg", np.tile(drive.frame(600)[0], (times, times, 1)))
        rfseg("segment", f"{times}.jpg", "-o", f"{times}.png", "--model", model_path)
        assert (f"shrunk to 1/{times} of its width" in rfseg.warnings) == (times == 13)


def test_train_then_info_and_evaluate(rfseg, dataset):
    assert "20 images" in rfseg(
        "train", dataset, "-o", "own.npz", "--trees", 8, "--stages", 2, "--notes", "mine"
    )
    info = json.loads(rfseg("info", "own.npz", "--json"))
    assert (info["working_size"], info["stages"], info["notes"]) == (
        [192, 144],
        [{"trees": 8, "cells": [24, 18]}, {"trees": 8, "cells": [48, 36]}],
        "mine",
    )
    assert "road 1 128,64,128" in " ".join(rfseg("info", "own.npz").split())
    scores = json.loads(rfseg("evaluate", "own.npz", dataset, "--json"))
    assert scores["global"] > 85
    table = rfseg("evaluate", "own.npz", dataset)
    assert f"mIoU {scores['miou']:.1f}" in table
    assert f"{scores['classes'][1]['iou']:.1f}" in table.splitlines()[2]


def test_evaluate_scores_times_and_draws_every_stage(rfseg, dataset, model, model_path, tmp_path):
    pytest.importorskip("matplotlib")
    report = rfseg("evaluate", model_path, dataset, "--json", "--no-smoothing", "--curve", "c.svg")
    stages, segmenter = json.loads(report)["stages"], AnytimeSegmenter(model, smoothing=False)
    masks = [
        [r.mask for r in segmenter.refine(frame)] for frame in open_recording(dataset / "images")
    ]
    right = np.equal(np.swapaxes(masks, 0, 1), read_masks(dataset / "labels"))
    assert [stage["global"] for stage in stages] == pytest.approx(100 * right.mean(axis=(1, 2, 3)))
    times = [stage["p50_ms"] for stage in stages]
    assert times == sorted(set(times))  # each includes those before it
    table = rfseg("evaluate", model_path, dataset, "--no-smoothing").splitlines()[-4:]
    for stage, line in zip(stages, table, strict=True):
        number, *_, miou = line.split()
        assert (int(number), miou) == (stage["stage"], f"{stage['miou']:.1f}")
    # Which of the others have room for a label depends on their times.
    assert miou in (tmp_path / "c.svg").read_text()


@pytest.mark.parametrize(("method", "maps"), [("quadtree", 0), ("context", 4)])
def test_every_command_takes_the_papers_methods(rfseg, dataset, video, tmp_path, method, maps):
    rfseg("train", dataset, "-o", "own.npz", "--method", method, "--trees", 1, "--stages", maps)
    assert f"{method} forest: 1 trees" in rfseg("info", "own.npz")
    scores = json.loads(rfseg("evaluate", "own.npz", dataset, "--json"))
    assert len(scores["stages"]) == maps
    assert f"mIoU {scores['miou']:.1f}" in rfseg("evaluate", "own.npz", dataset)
    rfseg("segment", dataset / "images", "-o", "masks", "--model", "own.npz")
    right = np.equal(read_masks(tmp_path / "masks"), read_masks(dataset / "labels"))
    assert 70 < scores["global"] == pytest.approx(100 * right.mean())
    timed = rfseg("bench", video, "--passes", 1, "--model", "own.npz")
    assert ("anytime stage 4" in timed, "no propagation" in timed) == (maps > 0, not maps)


@pytest.mark.parametrize("flags", [[], ["--sequence"]])
def test_images_share_labels_only_as_a_sequence(rfseg, dataset, model_path, tmp_path, flags):
    rfseg("segment", dataset / "images", "-o", "masks", "--model", model_path, *flags)
    segmenter = Segmenter(load_model(model_path), propagation=bool(flags))
    expected = [segmenter.segment(frame).mask for frame in open_recording(dataset / "images")]
    assert np.array_equal(read_masks(tmp_path / "masks"), expected)
    scores = json.loads(rfseg("evaluate", model_path, dataset, "--json", *flags))
    right = np.equal(expected, read_masks(dataset / "labels"))
    assert scores["global"] == pytest.approx(100 * right.mean())


def test_a_large_jpeg_is_read_reduced_but_gets_a_mask_of_its_size(rfseg, model_path, tmp_path):
    frame, truth = SyntheticStreet(800, 600).frame(700)
    cv2.imwrite("large.jpg", frame)
    rfseg("segment", "large.jpg", "-o", "out/mask.png", "--model", model_path)
    quarter = cv2.imread("large.jpg", cv2.IMREAD_REDUCED_COLOR_4)
    [mask] = read_masks(tmp_path / "out")
    assert np.array_equal(mask, Segmenter(load_model(model_path)).segment(quarter, (600, 800)).mask)
    assert (mask == truth).mean() > 0.9


def test_one_image_gives_one_mask(rfseg, dataset, tmp_path):
    image = dataset / "images/0003.jpg"
    rfseg("segment", image, "-o", "out/mask.png", "--min-confidence", 0.8)
    segmenter = Segmenter(load_model("street"), min_confidence=0.8)
    assert np.array_equal(
        read_masks(tmp_path / "out"), [segmenter.segment(cv2.imread(str(image))).mask]
    )


@pytest.mark.parametrize("flags", [[], ["--anytime"]])
def test_blind_frames_are_unlabeled_and_reported(rfseg, drive, tmp_path, flags):
    (tmp_path / "photos").mkdir()
    good = drive.frame(600)[0]
    for kind, (frame, _) in (blind_frames(good) | {"z": (good, "")}).items():
        cv2.imwrite(f"photos/{kind}.png", frame)
    assert "not for commercial use" in rfseg("segment", "photos", "-o", "masks", *flags)
    assert [(mask == 255).mean() for mask in read_masks(tmp_path / "masks")] == [1] * 6 + [0]
    assert re.search("6 frames .* the first is fog, where .* no contrast", rfseg.warnings)


def test_a_video_gives_masks_or_an_overlay(rfseg, video, model, model_path, tmp_path):
    segmenter, frames = Segmenter(model), np.array(list(open_recording(video)))
    masks = np.array([segmenter.segment(frame).mask for frame in frames])
    rfseg("segment", video, "-o", "masks", "--model", model_path)
    assert len(masks) == 5
    assert np.array_equal(read_masks(tmp_path / "masks"), masks)
    rfseg("segment", video, "-o", "overlay.mp4", "--model", model_path)
    overlay = open_recording(tmp_path / "overlay.mp4")
    colours = np.array([each.colour[::-1] for each in model.classes])[masks]
    assert overlay.rate == 12
    pictures, legends = np.split(np.array(list(overlay)), [144], axis=1)
    assert abs(pictures - (frames + colours) / 2).mean() < 8
    for each in model.classes:
        assert (abs(legends[0] - np.array(each.colour[::-1])).max(axis=2) < 20).sum() > 40


def test_a_video_that_is_cut_short_or_damaged_is_reported(rfseg, video, tmp_path, capsys):
    rfseg("segment", video, "-o", "masks.v2/")
    intact = video.read_bytes()
    starts = [match.start() for match in re.finditer(b"\xff\xd8\xff", intact)]
    video.write_bytes(intact[: starts[3] - 8])
    assert main(["segment", str(video), "-o", "masks.v2", "--overwrite"]) == 0
    warnings = capsys.readouterr().err
    assert "ended after 3 of the 5 frames" in warnings
    assert len(list(tmp_path.glob("masks.v2/*"))) == 3

    video.write_bytes(
        intact[: starts[2]] + bytes(starts[3] - starts[2] - 8) + intact[starts[3] - 8 :]
    )
    assert main(["segment", str(video), "-o", "overlay.avi"]) == 1
    assert "damaged at frame 2" in capsys.readouterr().err
    assert not list(tmp_path.glob("*overlay*"))


def test_bench_reports_every_variant_and_step(rfseg, video):
    report = json.loads(rfseg("bench", video, "--passes", 1, "--json"))
    assert (report["frames"], report["size"]) == (5, [192, 144])
    times = report["frame_to_mask"].keys()
    assert {"default", "no quadtree", "no propagation", "anytime stage 5"} < times
    assert {"default, on cuts", "default, on noise", "default, at 30 Hz"} < times
    assert {"resample", "trees", "upsampling"} < report["steps"].keys()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("info lost.npz", "no model file 'lost.npz'"),
        ("info data/labelmap.txt", "damaged or not a model"),
        ("train lost -o new.npz", "lost is not a folder"),
        ("train data/images -o new.npz", "has no labels"),
        ("train data -o lost/new.npz", "cannot write"),
        ("train data -o old.npz", "pass --overwrite"),
        ("train data -o data/labelmap.txt --overwrite", "must be a .npz file"),
        ("train data -o new.npz --trees -1", "trees must be from 0 to"),
        ("evaluate street data --split test", "no split test"),
        ("evaluate street data --curve old.npz", "must be a .svg or .png file"),
        ("evaluate street data --curve data/labels/0000.png", "may be a label"),
        ("evaluate street-quadtree data --curve new.png", "has no curve"),
        ("evaluate street data --report data/labelmap.txt", "must be a .html"),
        ("extract data/images -o data", "is the input"),
        ("extract data/images -o new --predictions", "needs a --model"),
        ("extract data/images -o new -n 0", "count must be from 1"),
        ("segment data/images -o masks --topic /image", "not a bag"),
        ("ground data/images -o a.jpg --camera-mount 0 0 1 0 0 0", "pass --calibration or --fov"),
        ("ground data/images -o a.jpg --camera-mount 0 0 1 0 15 0 --fov 60", "in radians"),
        ("ground data/images -o a.jpg --camera-mount 0 0 0 0 0 0 --fov 60", "0.00 m above"),
        ("segment lost -o masks", "lost does not exist"),
        ("segment data/labelmap.txt -o masks", "not a bag, an image or a video"),
        ("segment data/images -o data/labels", "a dataset's labels"),
        ("segment data/images -o data/labels --overwrite", "a dataset's labels"),
        ("segment data/images/0000.jpg -o data/labels/0000.png --overwrite", "a dataset's labels"),
        ("segment data/images/0000.jpg -o data/images/0000.jpg --overwrite", "is the input"),
        ("segment data/labels -o data/labels --overwrite", "is the input"),
        ("segment data/labels/0000.png -o data/labels --overwrite", "is the input"),
        ("segment data/images -o mask.png", "must be a folder"),
        ("segment data/images/0000.jpg -o mask.tif", "must be a folder"),
        ("segment data/images -o masks --trees 3", "trees does not apply to a boosted"),
        ("segment data/images -o masks --anytime --stages 3", "stages does not apply to anytime"),
        ("segment data/images -o masks --anytime --sequence", "--sequence does not apply"),
        ("segment data/images -o masks --stride 2", "stride does not apply"),
        ("segment data/images -o masks --refresh-period 2", "pass --sequence"),
        ("segment data/images -o masks --no-quadtree --max-variance 2", "without the quadtree"),
        ("segment data/images -o masks --bit-depth 5", "from 8 to 16"),
        ("segment data/images -o masks --encoding cmyk", "not a known camera encoding"),
        ("evaluate street-context data --stages 3", "stages does not apply to anytime"),
        ("evaluate street-quadtree data --stride 3", "stride does not apply to the real"),
        ("segment data/images -o masks --min-confidence 2", "min_confidence must be from"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(command, cause, dataset, tmp_path):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    shutil.copytree(dataset, tmp_path / "data")
    (tmp_path / "old.npz").write_text("a model")
    before = snapshot()
    arguments = [sys.executable, "-m", "rfseg_ros", *command.split()]
    run = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    [line] = run.stderr.splitlines()
    assert cause in line
    assert snapshot() == before


@pytest.mark.parametrize(
    "command",
    ["extract", "train", "evaluate", "segment", "ground", "info", "bench", "demo", "compile"],
)
def test_help_has_an_example_and_loads_nothing_slow(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "rfseg_ros", command, "--help"]
    answer = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert f": rfseg {command}" in answer.stdout.partition("example")[2]
    assert "rfseg_ros.settings" in answer.stderr
    assert "numpy" not in answer.stderr
