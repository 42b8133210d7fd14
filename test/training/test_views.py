"""Training for a camera that looks down, and at a chosen size or scale."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from rfseg_ros import InputError, Segmenter, evaluate, train
from rfseg_ros.cli.main import main
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.labels import LabelClass
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training import examples as examples_module
from rfseg_ros.training.examples import load_examples
from rfseg_ros.training.thin_classes import thin_shares
from rfseg_ros.training.view import choose_view, share_explained

CLASSES = tuple(LabelClass(name, (0, at, 0)) for at, name in enumerate(["soil", "crop", "weed"]))
QUICK = {"stages": 1, "trees": 12, "holdout": False}


def field(seed, height=160, width=192):
    """Crop rows run down the image, and weeds are round. Only their shape tells them apart."""
    rng, labels = np.random.default_rng(seed), np.zeros((height, width), np.uint8)
    for x in range(rng.integers(64), width, 64):
        labels[:, x : x + 8] = 1
        for y in rng.integers(height, size=height // 80).tolist():
            cv2.circle(labels, (x + 36, y), 11, 2, cv2.FILLED)
    colours = np.array([(60, 90, 130), (50, 160, 60), (50, 160, 60)])[labels]
    return rng.normal(colours, 8).clip(0, 255).astype(np.uint8), labels


def written(folder, pairs):
    write_dataset(folder, CLASSES, pairs, ".png")
    return folder


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    return written(tmp_path_factory.mktemp("fields"), map(field, range(8)))


def crop_found(model, quarters):
    image, labels = (np.rot90(each, quarters) for each in field(99))
    return np.mean(Segmenter(model).segment(image).mask[labels == 1] == 1)


def test_a_field_is_taken_for_overhead_and_learnt_at_any_heading(fields):
    said = []
    overhead = train(fields, tell=said.append, **QUICK).model
    assert any("taken to be overhead, as the row of the image explains" in each for each in said)
    assert (overhead.view, overhead.forest.is_local) == ("overhead", True)
    assert min(crop_found(overhead, quarters) for quarters in range(4)) > 0.8
    forward = train(fields, view="forward", **QUICK).model
    assert crop_found(forward, 1) < 0.5 < crop_found(forward, 0)


def test_a_street_is_forward_and_so_is_a_single_scene(dataset, fields):
    assert choose_view(load_examples(open_dataset(dataset))).name == "forward"
    examples = load_examples(open_dataset(fields))
    copies = replace(examples, pairs=[examples.pairs[0]] * 4)
    assert "one scene cannot show" in choose_view(copies).reason


def test_only_a_layout_that_images_share_explains_their_labels():
    upright, upside_down, even = np.eye(3) * 7, np.eye(3)[::-1], np.ones((3, 3))
    assert share_explained([upright] * 4) == pytest.approx(1)
    assert share_explained([upright, even]) == pytest.approx(0)
    assert share_explained([upright, upside_down]) == pytest.approx(0)
    assert share_explained([even * [1, 0, 0], even * [0, 1, 0]]) == 0


@pytest.mark.parametrize(
    ("name", "split", "view"),
    [
        ("camvid", "train", "forward"),
        ("ycor", "train", "forward"),
        ("kitti_road", None, "forward"),
        ("labelmefacade", "train", "forward"),
        ("dubai", "train", "overhead"),
    ],
)
def test_the_view_of_real_data(real_data, name, split, view):
    dataset = open_dataset(real_data / name, split)
    dataset.pairs = dataset.pairs[:: len(dataset) // 12]
    assert choose_view(load_examples(dataset)).name == view


def test_images_of_mixed_shapes_keep_their_proportions(tmp_path):
    dataset = open_dataset(written(tmp_path, [field(0), field(1), field(2, 320, 96)]))
    shapes = [labels.shape for _, labels in load_examples(dataset).pairs]
    assert shapes == [(160, 192), (160, 192), (320, 96)]
    papers = load_examples(dataset, TrainingSettings(method="context"))
    assert {labels.shape for _, labels in papers.pairs} == {(160, 192)}


def test_a_size_is_the_models_and_shrinking_is_told(fields, tmp_path, capsys):
    options = "--stages=1", "--trees=1", "--no-holdout", "--size", "96X80"
    assert main(["train", str(fields), "-o", str(tmp_path / "m.npz"), *options]) == 0
    assert main(["info", str(tmp_path / "m.npz")]) == 0
    printed = capsys.readouterr()
    assert "8 images at 96x80, which is 50% of their resolution" in printed.out
    assert "working size 96x80" in printed.out
    assert "overhead view; frames of another shape keep their proportions" in printed.out
    assert "much of 'crop' is under 7 pixels wide" in printed.err
    assert "--size, or a --scale" in printed.err


def test_a_scribble_is_not_thin(fields):
    examples = load_examples(open_dataset(fields))
    labels = np.full((160, 192), 255, np.uint8)
    labels[20], labels[100:, :50], labels[100:, 20:23] = 1, 0, 2
    assert thin_shares(replace(examples, pairs=[(None, labels)])).round(1).tolist() == [0, 0, 1]


def test_one_large_image_is_cut_validated_and_learnt_at_its_scale(tmp_path, monkeypatch):
    monkeypatch.setattr(examples_module, "LONGEST_PIECE", 200)
    image, labels = (
        cv2.resize(each, None, fx=2, fy=2, interpolation=0) for each in field(0, 600, 560)
    )
    trained = train(written(tmp_path, [(image, labels)]), scale=0.5, stages=1, trees=12)
    assert (trained.images, trained.model.framing.scale) == (1, 0.5)
    assert trained.validation.miou > 65
    scores = evaluate(trained.model, tmp_path)
    assert (scores["learnt_images"], scores["miou"] > 65) == (1, True)
    pairs = load_examples(open_dataset(tmp_path), TrainingSettings(scale=0.5)).pairs
    rows = [np.hstack([pairs[at + step][1] for step in range(3)]) for at in (0, 3, 6)]
    assert np.array_equal(np.vstack(rows), labels[::2, ::2])


def test_a_teacher_labels_pieces_of_frames_at_the_scale(
    fields, tmp_path, teacher_network, monkeypatch
):
    monkeypatch.setattr(examples_module, "LONGEST_PIECE", 200)
    cv2.imwrite(str(tmp_path / "mosaic.png"), field(50, 400, 576)[0])
    assert train(fields, scale=1, unlabelled=tmp_path / "mosaic.png", **QUICK).frames == 6


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"size": "960"}, "such as 960x540"),
        ({"size": "4000x3000"}, "give a scale"),
        ({"size": "960x540", "scale": 1}, "not both"),
        ({"scale": 0.001}, "scale must be from 0.01"),
        ({"scale": 50}, "scale must be from"),
        ({"view": "overhead", "method": "context"}, "view does not apply"),
    ],
)
def test_a_bad_size_scale_or_view_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        TrainingSettings(**settings)
