import json
from itertools import pairwise

import pytest

from rfseg_ros import Segmenter, load_model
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
    assert scores["global"] >= 85.4
    assert scores["class_average"] >= 62.8
    assert scores["miou"] >= 51.1
    stages = scores["stages"]
    assert len(stages) >= 5
    assert all(earlier["miou"] < later["miou"] for earlier, later in pairwise(stages))
    assert stages[-1]["global"] >= 87.6
    assert stages[-1]["miou"] >= 57.3
    assert rfseg("evaluate", "street", real_data / "camvid", "--stages", 1)["miou"] >= 45


def test_the_papers_bundled_models_keep_their_accuracy(rfseg, real_data):
    assert rfseg("evaluate", "street-quadtree", real_data / "camvid")["global"] >= 70
    levels = rfseg("evaluate", "street-context", real_data / "camvid", "--stride", 4)["stages"]
    assert len(levels) == 15
    assert levels[0]["miou"] < levels[7]["miou"] < levels[-1]["miou"] > 30


def test_propagation_costs_little_on_real_video(rfseg, real_data):
    alone = rfseg("evaluate", "street", real_data / "camseq")["miou"]
    propagated = rfseg("evaluate", "street", real_data / "camseq", "--sequence")["miou"]
    assert propagated != alone
    assert propagated > max(alone - 0.5, 55)


def test_facades_of_mixed_shapes_can_be_learnt(rfseg, real_data, tmp_path, capsys):
    facades, model = str(real_data / "labelmefacade"), str(tmp_path / "facade.npz")
    assert main(["train", facades, "-o", model, "--stages", "2", "--trees", "8"]) == 0
    assert capsys.readouterr().out.startswith("100 images")
    scores = rfseg("evaluate", model, facades)
    assert scores["images"] == 121
    assert scores["global"] > 65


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
