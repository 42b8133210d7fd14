"""Fitting the leaves of all trees together.

Boosting sets each tree's leaves once, blind to the trees that follow. With the tests fixed, the
forest is a linear model over its leaves, which gradient descent can improve as a whole.
"""

import numpy as np

from rfseg_ros.forests.boosted import LEAVES, cover_with_runs, find_leaves
from rfseg_ros.forests.planes import RUN
from rfseg_ros.forests.scores import LANES, softmax
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import cast, load, rint, store


@kernel
def reach_leaves(planes: Array, offsets: Array, thresholds: Array, drawn: Array) -> Array:
    """uint8 [drawn cells, trees]: leaf numbers, from the kernel that inference uses."""
    _, slots, runs = cover_with_runs(drawn, planes.shape[2])
    reached = np.empty((len(slots), len(offsets)), np.uint8)
    found = np.empty((len(runs), len(offsets), RUN), np.uint8)
    find_leaves(planes, offsets, thresholds, runs, found)
    for cell in range(len(slots)):
        reached[cell] = found[slots[cell] // RUN, :, slots[cell] % RUN]
    return reached


@inlined
def _score(leaves: Array, reached: Array, cell: int, priors: Array, scores: Array, at: int) -> None:
    """Round the float leaves as the saved model will, so that these are its very scores."""
    lanes = priors.shape[1]
    for lane in range(0, lanes, LANES):
        total = cast(load(priors, (cell, lane), LANES), np.int32)
        for tree in range(reached.shape[1]):
            leaf = load(leaves, (tree * LEAVES + reached[cell, tree]) * lanes + lane, LANES)
            total += cast(rint(leaf), np.int32)
        store(scores, at + lane, total)


@kernel
def sum_leaves(leaves: Array, reached: Array, priors: Array) -> Array:
    """int32 [cells, lanes]: `priors` plus float32 leaves [trees, LEAVES, lanes]."""
    scores = np.empty(priors.shape, np.int32)
    for cell in range(len(reached)):
        _score(leaves, reached, cell, priors, scores, cell * priors.shape[1])
    return scores


@kernel
def descend(
    leaves: Array,
    reached: Array,
    labels: Array,
    order: Array,
    priors: Array,
    rate: float,
    limit: int,
) -> None:
    """Take one step of stochastic gradient descent for each cell in `order`."""
    lanes = priors.shape[1]
    scores, gradient = np.empty(lanes, np.int32), np.empty(lanes, np.float32)
    for cell in order:
        _score(leaves, reached, cell, priors, scores, 0)
        softmax(scores, 0, gradient)
        gradient[labels[cell]] -= 1
        if gradient[labels[cell]] > -0.01:  # already right, as most cells are
            continue
        for lane in range(0, lanes, LANES):
            step = load(gradient, lane, LANES) * rate
            for tree in range(reached.shape[1]):
                at = (tree * LEAVES + reached[cell, tree]) * lanes + lane
                store(leaves, at, min(max(load(leaves, at, LANES) - step, -limit), limit))
