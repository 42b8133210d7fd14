"""The tutorial's path: from a bag to frames, a model, a report and masks."""

import errno
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from zipfile import ZipFile

import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")

from bags import DELAY, FIRST_STAMP, PERIOD, read_bag, stamp_of, write_bag

from rfseg_ros import AnytimeSegmenter, Segmenter, evaluate, load_model, save_model, train
from rfseg_ros.datasets.dataset import open_dataset

QUICK = "--trees", 4, "--stages", 2
# The command, but it waits for a line of input when the model's first bytes are on the disk.
PAUSE_WHILE_SAVING = """
import io, pathlib, sys
from rfseg_ros.cli.main import main

class PausingFile(io.BufferedWriter):
    def write(self, data):
        if self.tell():
            return super().write(data)
        super().write(data[:4])
        self.flush()
        print("paused", flush=True)
        sys.stdin.readline()
        return 4 + super().write(data[4:])

def open_pausing(path, mode="r", *arguments, **options):
    if mode == "wb" and path.suffix == ".npz":
        return PausingFile(io.FileIO(path, "w"))
    return open(path, mode, *arguments, **options)

pathlib.Path.open = open_pausing
sys.exit(main())
"""


@pytest.fixture(scope="module")
def frames(drive):
    return [drive.frame(600 + step / 9)[0] for step in range(6)]


@pytest.fixture
def own_dataset(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "own")


def test_a_bag_gives_a_bag_with_the_original_headers(rfseg, frames, model, model_path, tmp_path):
    write_bag(tmp_path / "flight", frames)
    rfseg("segment", "flight", "-o", "out.mcap", "--model", model_path, "--min-confidence", 0.5)
    topics, segmenter = read_bag(tmp_path / "out.mcap"), Segmenter(model, min_confidence=0.5)
    results, stamps = list(map(segmenter.segment, frames)), FIRST_STAMP + PERIOD * np.arange(6)
    for name in "mask", "confidence":
        for (logged, image), result, stamp in zip(
            topics[f"/segmentation/{name}"], results, stamps, strict=True
        ):
            assert (stamp_of(image), logged - DELAY, image.header.frame_id) == (
                stamp,
                stamp,
                "optical",
            )
            assert np.array_equal(
                image.data.reshape(image.height, image.step), getattr(result, name)
            )
    [(_, info)] = topics["/segmentation/label_info"]
    names = [*enumerate(each.name for each in model.classes), (255, "unlabeled")]
    assert ([(each.class_id, each.class_name) for each in info.class_map], info.threshold) == (
        names,
        0.5,
    )
    first = (tmp_path / "out.mcap").read_bytes()
    rfseg(
        "segment",
        "flight",
        "-o",
        "out.mcap",
        "--model",
        model_path,
        "--min-confidence",
        0.5,
        "--overwrite",
    )
    assert (tmp_path / "out.mcap").read_bytes() == first
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flight", "out.mcap"]


def test_masks_keep_their_frames_numbers_past_a_bad_one(rfseg, frames, model, model_path, tmp_path):
    write_bag(tmp_path / "old.bag", [frames[0], "32FC1", frames[1]], "ros1")
    rfseg("segment", "old.bag", "-o", "masks", "--model", model_path, "--anytime")
    assert sorted(path.stem for path in tmp_path.glob("masks/*")) == ["000000", "000002"]
    *_, best = AnytimeSegmenter(model).refine(frames[1])
    assert np.array_equal(cv2.imread("masks/000002.png", cv2.IMREAD_UNCHANGED), best.mask)


def test_extract_finds_the_frame_that_the_model_doubts(
    rfseg, frames, model, model_path, rng, tmp_path
):
    strange = cv2.resize(rng.integers(256, size=(18, 24, 3), dtype=np.uint8), (192, 144))
    write_bag(tmp_path / "flight", [*frames[:4], strange, *frames[4:]])
    rfseg("extract", "flight", "-o", "varied", "-n", 3)
    first = {path: path.read_bytes() for path in tmp_path.glob("varied/images/flight_*.png")}
    for source in "flight", write_bag(tmp_path / "day2/flight", np.flip(frames, 2)):
        rfseg("extract", source, "-o", "varied", "-n", 3, "--overwrite")
    assert (len(first), len(list(tmp_path.glob("varied/images/*")))) == (3, 9)
    assert all(path.read_bytes() == content for path, content in first.items())
    rfseg("extract", "flight", "-o", "hard", "-n", 1, "--model", model_path, "--predictions")
    [picked] = tmp_path.glob("hard/images/*_000004.png")
    assert np.array_equal(cv2.imread(str(picked)), strange)

    ZipFile("hard/predictions.zip").extractall("hard")  # which has the layout of CVAT's export
    [(_, labels)] = dataset = open_dataset(tmp_path / "hard", ignored=["background"])
    *_, best = AnytimeSegmenter(model).refine(strange)
    assert np.array_equal(labels, best.mask)
    listed = json.loads((tmp_path / "hard/cvat_labels.json").read_text())
    assert [each["name"] for each in listed] == [each.name for each in dataset.labelmap.classes]


def test_train_sums_up_the_labels_and_ends_with_held_out_scores(rfseg, own_dataset):
    labelmap, path = own_dataset / "labelmap.txt", str(own_dataset / "labels/0003.png")
    labelmap.write_text(labelmap.read_text().replace("sky", "background") + "\nkite:1,2,3::\n")
    labels = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    labels[0, :3] = 99
    cv2.imwrite(path, labels)
    printed = rfseg("train", own_dataset, "-o", "own.npz", *QUICK)
    road = sum(int((each == 1).sum()) for _, each in open_dataset(own_dataset))
    assert re.search(rf"road +20 +{road} ", printed)
    assert "--ignore background" in printed
    assert "'kite' has too few labels" in rfseg.warnings
    assert "ignored 3 stray pixels" in rfseg.warnings
    held_out = re.search(r"Real time: global (\S+).*calibration error", printed)
    assert float(held_out[1]) > 92
    assert json.loads(rfseg("info", "own.npz", "--json"))["calibrated"]

    rfseg("train", own_dataset, "-o", "plain.npz", *QUICK, "--no-holdout")
    assert not json.loads(rfseg("info", "plain.npz", "--json"))["calibrated"]
    leaves = [load_model(name).forest.stages[-1].leaves for name in ("own.npz", "plain.npz")]
    assert np.array_equal(*leaves)  # so the saved model has learnt from every image


def test_the_library_trains_and_evaluates_as_the_commands_do(rfseg, dataset, tmp_path):
    def without_times(scores):
        stages = [without_times(each) for each in scores.get("stages", [])]
        return scores | {"p50_ms": None, "p99_ms": None, "stages": stages}

    rfseg("train", dataset, "-o", "command.npz", *QUICK, "--seed", 3, "--ignore", "car")
    model, images, validation, _ = train(dataset, trees=4, stages=2, seed=3, ignore=["car"])
    assert 0 < validation.images < images == 20
    save_model(model, tmp_path / "library.npz")
    with np.load("command.npz") as expected, np.load("library.npz") as saved:
        np.testing.assert_equal(dict(saved), dict(expected))

    options = "--ignore", "car", "--sequence", "--stages", 1, "--json"
    printed = json.loads(rfseg("evaluate", "command.npz", dataset, *options))
    scores = evaluate(model, dataset, ignore=["car"], sequence=True, stages=1)
    assert without_times(scores) == without_times(printed)


@pytest.mark.parametrize("mishap", ["interrupt", "hang-up", "full disk"])
def test_a_mishap_leaves_the_old_model(drive, tmp_path, mishap):
    drive.save(tmp_path / "data", [0])
    (models := tmp_path / "models").mkdir()
    (old := models / "model.npz").write_text("old")
    arguments = "train", tmp_path / "data", "-o", old, "--overwrite", "--trees=1", "--stages=1"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", PAUSE_WHILE_SAVING, *arguments]
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert "paused\n" in process.stdout, process.stderr.read()
        [draft] = set(models.iterdir()) - {old}
        written = draft.read_bytes()
        assert written.startswith(b"PK")  # the start of a zip file
        if mishap == "full disk":
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (len(written), len(written)))
        else:
            process.send_signal(signal.SIGHUP if mishap == "hang-up" else signal.SIGINT)
        _, errors = process.communicate()
    assert (os.strerror(errno.EFBIG) in errors) == (mishap == "full disk")
    assert process.returncode == (1 if mishap == "full disk" else 130)
    assert [path.read_text() for path in models.iterdir()] == ["old"]
    assert "Traceback" not in errors


def test_training_goes_on_when_its_reader_leaves(dataset, tmp_path):
    model = tmp_path / "model.npz"
    command = [sys.executable, "-m", "rfseg_ros", "train", dataset, "-o", model, *map(str, QUICK)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert b"20 images" in process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 0
    assert load_model(model).forest.stages


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_keeps_names_as_text(rfseg, own_dataset, model, tmp_path):
    pytest.importorskip("matplotlib")
    name, labelmap = "<script>é & $x$", own_dataset / "labelmap.txt"
    labelmap.write_text(labelmap.read_text().replace("sky", name), encoding="utf-8")
    classes = model.classes[0]._replace(name=name), *model.classes[1:]
    save_model(replace(model, classes=classes), tmp_path / "own.npz")
    cv2.imwrite(str(own_dataset / "labels/0007.png"), np.ones((144, 192), np.uint8))
    scores = json.loads(
        rfseg("evaluate", "own.npz", "own", "--report", "r.html", "--json", "--sequence")
    )
    page = Page((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert {name, "flicker", f"{scores['miou']:.1f}", f"{scores['flicker']:.1f}"} < set(page.texts)
    assert len(page.sources) == 1 + 8 * 3
    assert all(source.startswith("data:image/") for source in page.sources)
    captions = [text for text in page.texts if text.endswith("% right")]
    assert captions[0].startswith("0007.jpg")
