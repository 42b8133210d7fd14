import os
from dataclasses import replace

import numpy as np
import pytest

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.forests.deep.channels import FIRST_CLASS
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.deep import levelwise
from rfseg_ros.training.deep.information_gain import THRESHOLDS, best_split
from rfseg_ros.training.deep.quadtree_forest import add_moments, fit_gaussians, majority_labels
from rfseg_ros.training.examples import load_examples
from rfseg_ros.training.fitting import fit


@pytest.fixture(scope="module")
def examples(dataset):
    examples = load_examples(open_dataset(dataset))
    return replace(
        examples, pairs=list(examples.pairs)[::4], class_pixels=examples.class_pixels // 4
    )


def test_the_best_split_has_the_most_information_gain(rng):
    def entropy(labels):
        shares = np.unique(labels, return_counts=True)[1] / max(len(labels), 1)
        return -len(labels) * (shares * np.log(shares)).sum()

    def gain(candidate, threshold):
        above = values[:, candidate] > threshold
        return entropy(labels) - entropy(labels[above]) - entropy(labels[~above])

    labels, picks = rng.integers(4, size=150), rng.integers(150, size=THRESHOLDS)
    values = (rng.normal(0, 50, (150, 64)) + labels[:, None] * np.arange(64)).astype(np.int16)
    candidate, threshold, found = best_split(values, labels, picks, 40)
    best = max(gain(each, values[pick, each]) for each in range(40) for pick in picks)
    assert (gain(candidate, threshold), found) == pytest.approx((best, best), abs=0.01)


def test_squares_give_their_majority_and_their_pixels_give_the_gaussians(rng):
    labels = rng.choice(np.uint8([0, 1, 1, 255, 255, 255]), (64, 64))
    labels[:8, :8] = 255
    (ys, xs), sides = np.array([[4, 16, 40, 9], [4, 32, 48, 9]]), np.array([8, 16, 32, 1])
    squares = [
        np.mgrid[y : y + n, x : x + n] - n // 2 for y, x, n in zip(ys, xs, sides, strict=True)
    ]
    assert majority_labels(labels, ys, xs, sides).tolist() == [255, 1, 1, labels[9, 9]]

    moments = np.zeros((2, 2, 3, 5))
    add_moments(labels, ys, xs, sides, np.array([0, 1, 1, 0]), moments)
    gaussians = fit_gaussians(moments)
    (rows, columns) = np.hstack([each.reshape(2, -1) for each in squares[1:3]])
    for half, label in np.ndindex(2, 2):
        chosen = (labels[rows, columns] == label) & (columns // 32 == half)
        places = 4 * (np.array([columns, rows])[:, chosen] + 0.5)
        expected = [255, *places.mean(axis=1), *places.std(axis=1)]
        assert gaussians[1, half, :, label] == pytest.approx(expected, abs=0.5)
    assert not gaussians[..., 2].any()


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"gaussians": 1, "lab": False},
        {"gaussians": 0, "fixed_box": False, "superpixels": False},
    ],
)
def test_each_quadtree_variant_learns_the_road(examples, drive, variant):
    settings = TrainingSettings("quadtree", trees=5, **variant)
    model, scenes = fit(examples, settings), map(drive.frame, range(600, 900, 50))
    right = [Segmenter(model).segment(frame).mask == truth for frame, truth in scenes]
    # The commonest class has 0.36, and equation 8 loses much with one Gaussian.
    assert np.mean(right) > {0: 0.92, 1: 0.64, 2: 0.78}[settings.gaussians]
    forest, boxes = model.forest, model.forest.boxes.astype(int)
    assert (forest.lab, forest.gaussians.shape[1]) == (settings.lab, settings.gaussians)
    assert (boxes[:, 0, :2] == -(boxes[:, 0, 2:] // 2)).all() == settings.fixed_box


@pytest.mark.parametrize("context", [False, True])
def test_a_context_forest_gets_better_with_its_levels(examples, drive, context):
    model = fit(examples, TrainingSettings("context", stages=6, trees=2, context=context))
    frame, truth = drive.frame(700)
    right = [(result.mask == truth).mean() for result in AnytimeSegmenter(model).refine(frame)]
    assert len(right) == 6
    assert right[0] < 0.75
    assert right[-1] > (0.8 if context else 0.9)
    assert (model.forest.channels >= FIRST_CLASS).any() == context


def test_inference_reaches_the_nodes_that_training_did(examples, monkeypatch):
    """With context, this holds only if both make the same class maps on every level."""
    grow, trainers = levelwise.LevelwiseTrainer.grow, []

    def remembered(trainer, progress):
        trainers.append(trainer)
        return grow(trainer, progress)

    monkeypatch.setattr(levelwise.LevelwiseTrainer, "grow", remembered)
    monkeypatch.setattr(levelwise, "_ROWS_A_PASS", 3000)
    model = fit(examples, TrainingSettings("context", stages=5, trees=2))
    *_, result = AnytimeSegmenter(model, stride=2).refine(examples.pairs[0][0])
    expected = model.forest.distributions[trainers[0]._nodes[0]].mean(axis=0).max(axis=1)
    assert abs(result.confidence[::2, ::2].ravel() - expected).max() <= 0.5


@pytest.mark.parametrize("settings", [{"method": "quadtree"}, {"method": "context", "stages": 3}])
def test_a_seed_gives_the_same_forest_on_any_number_of_cores(examples, settings, monkeypatch):
    def trained(seed, cores):
        monkeypatch.setattr(os, "cpu_count", lambda: cores)
        forest = fit(examples, TrainingSettings(trees=1, seed=seed, **settings)).forest
        return [np.array(part).tobytes() for part in vars(forest).values()]

    assert trained(1, cores=1) == trained(1, cores=3) != trained(2, cores=3)


@pytest.mark.parametrize(
    ("method", "side", "right"), [("quadtree", 3, 1), ("context", 24, 1), ("context", 3, 0.5)]
)
def test_two_labelled_squares_are_enough_for_a_model(examples, method, side, right):
    """With too few pixels to split a node, the context forest gives one class to all."""
    frame, _ = examples.pairs[0]
    labels = np.full(frame.shape[:2], 255, np.uint8)
    labels[10 : 10 + side, 10 : 10 + side], labels[99 : 99 + side, 90 : 90 + side] = 0, 1
    pixels = np.bincount(labels.ravel())[: len(examples.classes)]
    model = fit(
        replace(examples, pairs=[(frame, labels)], class_pixels=pixels), TrainingSettings(method)
    )
    [segmenter] = choose_segmenters(model)
    mask = segmenter.best_result(frame).mask
    assert (mask == labels)[labels != 255].mean() == pytest.approx(right, abs=0.02)
    assert set(np.unique(mask)) <= {0, 1}  # never a class without labels


def test_a_setting_of_another_method_is_refused():
    with pytest.raises(InputError, match="gaussians does not apply to the method boosted"):
        TrainingSettings(gaussians=1)
