from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracles
import pytest
from builders import filled_planes, random_scores, random_stage

from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.planes import probe_offsets
from rfseg_ros.forests.scores import SCORE_UNIT, blank_scores
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.training import candidates, growing, refit

GRID = Grid(20, 70)


def float_leaves(stage):
    classes = stage.leaves.shape[2]
    spare = len(blank_scores(classes)) - classes
    return np.pad(stage.leaves, [(0, 0), (0, 0), (0, spare)]).astype(np.float32)


def test_measured_differences_match_the_planes(rng):
    planes, drawn = filled_planes(rng, GRID), rng.random(GRID) < 0.2
    pairs = candidates.propose(rng, 50, near=False, class_maps=2)
    expected = [oracles.probe(planes, *a) - oracles.probe(planes, *b) for a, b in pairs]
    measured = candidates.measure(planes.values, probe_offsets(pairs, GRID), drawn)
    assert np.array_equal(measured, np.dstack(expected)[drawn])


@pytest.mark.parametrize("classes", [3, 20])
def test_split_gains_match_sums_over_each_side(rng, classes):
    bins = rng.integers(candidates.BINS, size=(300, growing.BLOCK), dtype=np.uint8)
    nodes = rng.integers(4, size=300, dtype=np.uint8)
    slopes = rng.random((300, 2, len(blank_scores(classes))), np.float32)
    slopes[:, 0] -= 0.5
    cells, weights = np.argsort(nodes)[::2].copy(), 1 + rng.random(150, np.float32)
    expected = np.zeros((growing.BLOCK, candidates.BINS - 1))
    for pair, edge, node, side in np.ndindex(*expected.shape, 4, 2):
        inside = (nodes[cells] == node) & ((bins[cells, pair] > edge) == side)
        gradient, curvature = (slopes[cells] * weights[:, None, None])[inside].sum(axis=0)
        expected[pair, edge] += (gradient**2 / (curvature + growing.L2)).sum()
    assert np.allclose(growing.split_gains(bins, cells, weights, nodes, slopes), expected, 1e-3)


@pytest.mark.parametrize("classes", [3, 20])
def test_a_grown_tree_takes_newton_steps_in_the_leaves_that_inference_finds(rng, classes):
    planes, pairs = filled_planes(rng, GRID), candidates.propose(rng, 256, near=False, class_maps=2)
    differences = candidates.measure(planes.values, probe_offsets(pairs, GRID), np.ones(GRID, bool))
    labels = (oracles.probe(planes, 3, 0, 0).ravel() // 9 % classes).astype(np.uint8)
    before = random_scores(rng, GRID, classes, 100).reshape(len(labels), -1).astype(np.int32)
    scores = before.copy()
    with ThreadPoolExecutor(1) as workers:
        tree = growing.Grower(rng, pairs, differences, labels, scores).grow(workers, 127, 48000)

    stage = Stage(tree.probes[None], tree.thresholds[None], tree.leaves[None, :, :classes], 0, 255)
    added = oracles.stage_scores(stage, planes).reshape(-1, classes)
    assert np.array_equal((scores - before)[:, :classes], added)
    reached, odds = (
        oracles.leaf_numbers(stage, planes).ravel(),
        oracles.softmax(before[:, :classes]),
    )
    for leaf, values in enumerate(stage.leaves[0]):
        gradient = (odds - np.eye(classes)[labels])[reached == leaf].sum(axis=0)
        curvature = (odds * (1 - odds))[reached == leaf].sum(axis=0)
        step = -growing.RATE * gradient / (curvature + growing.L2) / SCORE_UNIT
        assert abs(values - step.clip(-127, 127)).max() < 0.55


@pytest.mark.parametrize("classes", [3, 20])
def test_training_scores_are_those_of_the_rounded_model(rng, classes):
    planes, stage = filled_planes(rng, GRID, classes), random_stage(rng, 9, classes)
    drawn = rng.random(GRID) < 0.1
    reached = refit.reach_leaves(
        planes.values, probe_offsets(stage.probes, GRID), stage.thresholds, drawn
    )
    assert np.array_equal(reached, oracles.leaf_numbers(stage, planes)[drawn])
    priors = random_scores(rng, GRID, classes)[drawn]
    scores = refit.sum_leaves(float_leaves(stage) + np.float32(0.4), reached, priors) - priors
    assert np.array_equal(scores[:, :classes], oracles.stage_scores(stage, planes)[drawn])


@pytest.mark.parametrize("classes", [3, 20])
def test_descent_matches_plain_gradient_steps(rng, classes):
    leaves = float_leaves(random_stage(rng, 4, classes)).clip(-100, 100)
    expected = leaves[..., :classes].astype(float)
    reached = rng.integers(8, size=(60, 4), dtype=np.uint8)
    labels, order = rng.integers(classes, size=60, dtype=np.uint8), rng.permutation(60)
    priors = random_scores(rng, (1, 60), classes, 100)[0]
    for cell in order:
        path = np.arange(4), reached[cell]
        scores = priors[cell, :classes] + expected[path].round().sum(axis=0)
        gradient = oracles.softmax(scores) - np.eye(classes)[labels[cell]]
        if gradient[labels[cell]] <= -0.01:
            expected[path] = (expected[path] - 10 * gradient).clip(-100, 100)
    refit.descend(leaves, reached, labels, order, priors, 10.0, 100)
    assert abs(leaves[..., :classes] - expected).max() < 0.1
