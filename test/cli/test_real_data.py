"""Each floor is the measured score less 0.3, unless a test says otherwise."""

import json
from itertools import pairwise

import numpy as np
import pytest

from rfseg_ros import Segmenter, evaluate, load_model, train
from rfseg_ros.cli.main import main
from rfseg_ros.recordings.opening import open_recording


@pytest.fixture
def rfseg(capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_street_keeps_its_accuracy_on_camvid(rfseg, real_data):
    scores = rfseg("evaluate", "street", real_data / "camvid")
    assert (scores["split"], scores["images"]) == ("test", 233)
    assert scores["global"] >= 86.4
    assert scores["class_average"] >= 68.0
    assert scores["miou"] >= 54.4
    stages = scores["stages"]
    assert len(stages) >= 5
    assert all(earlier["miou"] < later["miou"] for earlier, later in pairwise(stages))
    assert stages[-1]["global"] >= 88.49
    assert stages[-1]["miou"] >= 58.43
    assert rfseg("evaluate", "street", real_data / "camvid", "--stages", 1)["miou"] >= 47.14


def test_the_papers_bundled_models_keep_their_accuracy(rfseg, real_data):
    quadtree = rfseg("evaluate", "street-quadtree", real_data / "camvid")
    assert quadtree["global"] >= 71.01
    assert quadtree["class_average"] >= 37.16
    assert quadtree["miou"] >= 28.51
    levels = rfseg("evaluate", "street-context", real_data / "camvid", "--stride", 4)["stages"]
    assert len(levels) == 15
    assert levels[0]["miou"] < levels[7]["miou"] < levels[-1]["miou"]
    assert levels[-1]["global"] >= 69.41
    assert levels[-1]["miou"] >= 34.87


def test_propagation_gains_accuracy_and_steadiness_on_real_video(rfseg, real_data):
    command = "evaluate", "street", real_data / "camseq", "--sequence"
    alone, propagated = rfseg(*command, "--no-propagation"), rfseg(*command)
    assert alone["miou"] >= 63.8
    assert propagated["miou"] >= 64.9
    assert propagated["flicker"] < alone["flicker"]
    assert rfseg(*command, "--preset", "fast")["miou"] >= 61.7


def test_the_fast_preset_finds_as_little_unfamiliar_as_the_default(real_data):
    model, frames = load_model("street"), list(open_recording(real_data / "camvid/val"))[::10]
    fast, default = (
        np.mean([Segmenter(model, preset=preset).segment(frame).novelty for frame in frames])
        for preset in ("fast", "default")
    )
    assert fast == pytest.approx(default, abs=0.12)


def test_training_keeps_its_accuracy_on_facades_of_mixed_shapes(real_data):
    """The floors are 1 below this seed's scores, as other CPUs may grow other trees."""
    facades = real_data / "labelmefacade"
    model, images, *_ = train(facades, holdout=False, stages=2, trees=8, seed=0)
    scores = evaluate(model, facades)
    assert (images, scores["split"], scores["images"]) == (100, "test", 121)
    assert scores["global"] >= 75.4
    assert scores["class_average"] >= 55.4
    assert scores["miou"] >= 43.3


def test_the_benchmarks_rival_is_the_network_at_its_known_accuracy(real_data):
    from rfseg_ros.datasets.dataset import open_dataset
    from rfseg_ros.evaluation.metrics import score_masks
    from rfseg_ros.evaluation.timing import OnnxRival

    pytest.importorskip("onnxruntime")
    network = real_data.parent / "peers/cnn-384.onnx"
    if not network.exists():
        pytest.skip(f"there is no {network}")
    rival, dataset = OnnxRival(network), open_dataset(real_data / "camvid", "test")
    pairs = ((labels, rival(image)) for image, labels in dataset)
    scores = score_masks(pairs, dataset.labelmap.classes)
    assert scores["miou"] == pytest.approx(48.9, abs=0.1)


@pytest.mark.parametrize(
    "folder",
    [
        *("camvid/val", "camvid/test", "dubai/train", "dubai/test", "ycor/test"),
        *("kitti_road/images", "kitti_drive/images", "labelmefacade/images"),
    ],
)
def test_the_blind_check_spares_real_pictures(real_data, folder):
    if not (real_data / folder).is_dir():
        pytest.skip(f"there is no {folder}")
    segmenter = Segmenter(load_model("street"), stages=1)
    lost = [segmenter.segment(frame).blind_share for frame in open_recording(real_data / folder)]
    assert sum(lost) / len(lost) <= 0.005
