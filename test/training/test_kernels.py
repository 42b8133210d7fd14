from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracles
import pytest
from builders import filled_feature_maps, random_scores, random_stage

from rfseg_ros.forests.boosted.batches import batch_cells
from rfseg_ros.forests.boosted.oblivious_trees import Stage
from rfseg_ros.grid.feature_maps import flat_offsets
from rfseg_ros.grid.scores import SCORE_UNIT, blank_scores, in_lanes
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.training.boosted import candidates, growing, refit

GRID = Grid(20, 70)


def test_measured_differences_match_the_feature_maps(rng):
    maps, pairs = filled_feature_maps(rng, GRID), candidates.propose(rng, 50, class_maps=2)
    cells, *origins = batch_cells(rng.random(GRID) < 0.2, maps.values)
    expected = [
        oracles.feature_offset(maps, *a) - oracles.feature_offset(maps, *b) for a, b in pairs
    ]
    measured = candidates.measure(maps.values, flat_offsets(pairs, GRID), *origins)
    assert np.array_equal(measured, np.dstack(expected).reshape(-1, 50)[cells])


@pytest.mark.parametrize("classes", [3, 20])
def test_split_gains_match_sums_over_each_side_and_half(rng, classes):
    bins = rng.integers(candidates.BINS, size=(300, growing.BLOCK), dtype=np.uint8)
    keys = rng.integers(8, size=300, dtype=np.uint8)
    derivatives = rng.random((300, 2, len(blank_scores(classes))), np.float32)
    derivatives[:, 0] -= 0.3
    cells, weights = np.argsort(keys)[::2].copy(), 1 + rng.random(150, np.float32)
    expected = np.zeros((growing.BLOCK, candidates.BINS - 1))
    weighted = derivatives[cells] * weights[:, None, None]
    for pair, edge, node, side in np.ndindex(*expected.shape, 4, 2):
        (first, curved), (second, also_curved) = (
            weighted[(keys[cells] == key) & ((bins[cells, pair] > edge) == side)].sum(axis=0)
            for key in (2 * node, 2 * node + 1)
        )
        agreed = first * second + growing.OWN_SHARE * (first**2 + second**2)
        expected[pair, edge] += (agreed / (curved + also_curved + growing.L2)).sum()
    assert np.allclose(growing.split_gains(bins, cells, weights, keys, derivatives), expected, 1e-3)


def test_a_test_that_holds_in_both_halves_beats_a_perfect_one_for_a_single_half(rng):
    halves, labels = rng.integers(2, size=(2, 4000), dtype=np.uint8)
    bins = np.zeros((4000, growing.BLOCK), np.uint8)
    bins[:, 0] = np.where(halves, labels, rng.integers(2, size=4000))
    bins[:, 1] = labels ^ (rng.random(4000) < 0.3)
    derivatives = np.zeros((4000, 2, 16), np.float32)
    derivatives[:, 0, 0], derivatives[:, 1, 0] = labels - 0.5, 0.25
    assert (bins[:, 0] == labels).mean() > (bins[:, 1] == labels).mean()
    gains = growing.split_gains(bins, np.argsort(halves), np.ones(4000, "f4"), halves, derivatives)
    assert gains[1, 0] > 2 * gains[0, 0]


@pytest.mark.parametrize("classes", [3, 20])
def test_a_grown_tree_takes_newton_steps_in_the_leaves_that_inference_finds(rng, classes):
    maps, pairs = filled_feature_maps(rng, GRID), candidates.propose(rng, 256, class_maps=2)
    cells, *origins = batch_cells(np.ones(GRID, bool), maps.values)
    differences = candidates.measure(maps.values, flat_offsets(pairs, GRID), *origins)
    differences, halves = differences[np.argsort(cells)], np.uint8(np.arange(len(cells)) % 2)
    labels = (oracles.feature_offset(maps, 3, 0, 0).ravel() // 9 % classes).astype(np.uint8)
    before = random_scores(rng, GRID, classes, 100).reshape(len(labels), -1).astype(np.int32)
    scores, weights = before.copy(), rng.uniform(0.5, 3, classes).astype(np.float32)
    with ThreadPoolExecutor(1) as workers:
        grower = growing.Grower(rng, pairs, weights, differences, labels, scores)
        tree = grower.grow(workers, 127, 48000, halves)

    stage = Stage(
        tree.feature_offsets[None], tree.thresholds[None], tree.leaves[None, :, :classes], 0, 255
    )
    added = oracles.stage_scores(stage, maps).reshape(-1, classes)
    assert np.array_equal((scores - before)[:, :classes], added)
    reached = oracles.leaf_numbers(stage, maps).ravel()
    odds = oracles.softmax(before[:, :classes])
    for leaf, values in enumerate(stage.leaves[0]):
        in_leaf = weights[labels] * (reached == leaf)
        gradient, hessian = (
            in_leaf @ (odds - np.eye(classes)[labels]),
            in_leaf @ (odds * (1 - odds)),
        )
        step = -growing.RATE * gradient / (hessian + growing.L2) / SCORE_UNIT
        assert abs(values - step.clip(-127, 127)).max() < 0.55


@pytest.mark.parametrize("classes", [3, 20])
def test_training_scores_are_those_of_the_rounded_model(rng, classes):
    maps, stage = filled_feature_maps(rng, GRID, classes), random_stage(rng, 9, classes)
    batches = batch_cells(rng.random(GRID) < 0.1, maps.values)
    offsets = flat_offsets(stage.feature_offsets, GRID)
    drawn = np.divmod(batches.cells, GRID.columns)
    reached = refit.reach_leaves(maps.values, offsets, stage.thresholds, batches)
    assert np.array_equal(reached, oracles.leaf_numbers(stage, maps)[drawn])
    priors = random_scores(rng, GRID, classes)[drawn]
    scores = refit.sum_leaves(in_lanes(stage.leaves), reached, priors) - priors
    assert np.array_equal(scores[:, :classes], oracles.stage_scores(stage, maps)[drawn])


@pytest.mark.parametrize(("classes", "robustness"), [(3, 0), (20, 0), (3, 0.5)])
def test_a_fit_takes_plain_adagrad_steps_within_its_limit(rng, classes, robustness):
    fit, trees = refit.Fit(4, len(blank_scores(classes)), 30, robustness), np.arange(4)
    expected, squares = np.zeros((2, 4, 256, classes))
    for _ in range(5):
        reached = rng.integers(8, size=(60, 4), dtype=np.uint8)
        labels, priors = reached[:, 0] % 3, random_scores(rng, (1, 60), classes, 100)[0]
        scores = priors[:, :classes] + fit.leaves[trees, reached, :classes].sum(axis=1)
        errors, gradients = oracles.softmax(scores) - np.eye(classes)[labels], expected * 0
        weights = np.float32([1, 3, 0.5])[labels]
        errors *= (weights * oracles.softmax(scores)[np.arange(60), labels] ** robustness)[:, None]
        np.add.at(gradients, (trees, reached), errors[:, None])
        squares += gradients**2
        expected = (expected - 20 * gradients / (squares + refit.DAMPING) ** 0.5).clip(-30, 30)
        fit.descend(20.0, reached, labels, priors, weights)
        assert abs(fit.leaves[..., :classes] - expected).max() < 0.55
    assert fit.leaves.max() == 30
