"""Fitting the leaves of all trees together.

Boosting sets each tree's leaves once, blind to the trees that follow. With the tests fixed, the
forest is a linear model over its leaves, which gradient descent can improve as a whole.
"""

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros
from rfseg_ros.forests.boosted.batches import BATCH, LEAVES, Batches, find_leaves
from rfseg_ros.grid.scores import LANES, softmax
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, rint, splat, sqrt, store

DAMPING = 10.0  # keeps the first steps of a rare leaf small
_LEAST_PROBABILITY = 0.001  # so that a cell which earlier stages got quite wrong still teaches


def reach_leaves(maps: Array, offsets: Array, thresholds: Array, batches: Batches) -> Array:
    """uint8 [cells of the batches, trees]: leaf numbers, from the kernel that inference uses."""
    found = np.empty((len(batches.origins), len(thresholds), BATCH), np.uint8)
    find_leaves(maps, offsets, thresholds, 0, batches.origins, batches.left_batches, found)
    return found[batches.positions // BATCH, :, batches.positions % BATCH]


@kernel
def sum_leaves(leaves: Array, reached: Array, priors: Array) -> Array:
    """int32 [cells, lanes]: `priors` plus int8 leaves [trees, LEAVES, lanes]."""
    cells, lanes = priors.shape
    scores = np.empty((cells, lanes), np.int32)
    for cell in range(cells):
        for lane in range(0, lanes, LANES):
            total = splat(np.int16(0), LANES)
            for tree in range(reached.shape[1]):
                total += cast(load(leaves, (tree, reached[cell, tree], lane), LANES), np.int16)
            prior = cast(load(priors, (cell, lane), LANES), np.int32)
            store(scores, (cell, lane), prior + cast(total, np.int32))
    return scores


class Fit:
    """Leaves that start at zero and descend by AdaGrad, which lets rare leaves and classes keep up.

    Cells are scored by `leaves`, which are rounded as in the saved model. Each counts by the
    probability of its label to the power `robustness`, so that an implausible label teaches little.
    That is the generalised cross entropy of Zhang and Sabuncu.
    """

    def __init__(self, trees: int, lanes: int, limit: int, robustness: float = 0) -> None:
        self.leaves, self._limit = aligned_zeros((trees, LEAVES, lanes), np.int8), limit
        self._state = aligned_zeros((trees, LEAVES, 2, lanes), np.float32)
        self._robustness = robustness

    def descend(
        self, step: float, reached: Array, labels: Array, priors: Array, weights: Array
    ) -> None:
        """Take one step for all these cells together. Each has a weight in the loss."""
        gradients = _gradients(sum_leaves(self.leaves, reached, priors), labels)
        if self._robustness:
            probabilities = 1 + gradients[np.arange(len(labels)), labels]
            weights = weights * np.maximum(probabilities, _LEAST_PROBABILITY) ** self._robustness
        gradients *= weights[:, None]
        _step(self.leaves, self._state, reached, gradients, step, self._limit)


@kernel
def _gradients(scores: Array, labels: Array) -> Array:
    gradients = np.empty(scores.shape, np.float32)
    for cell in range(len(labels)):
        softmax(scores, cell * scores.shape[1], gradients[cell])
        gradients[cell, labels[cell]] -= 1
    # Rounding away the tiniest keeps their squares clear of denormal numbers, which are slow.
    return (gradients + np.float32(16)) - np.float32(16)


@kernel
def _step(
    leaves: Array, state: Array, reached: Array, gradients: Array, step: float, limit: int
) -> None:
    """`state` holds each leaf unrounded, and the sum of its squared gradients."""
    totals = np.empty((LEAVES, LANES), np.float32)
    for tree in range(len(leaves)):
        for lane in range(0, leaves.shape[2], LANES):
            totals[:] = 0
            for cell in range(len(reached)):
                at = reached[cell, tree], 0
                store(totals, at, load(totals, at, LANES) + load(gradients, (cell, lane), LANES))
            for leaf in range(LEAVES):
                gradient = load(totals, (leaf, 0), LANES)
                squares = load(state, (tree, leaf, 1, lane), LANES) + gradient * gradient
                value = load(state, (tree, leaf, 0, lane), LANES)
                value = min(max(value - gradient * step / sqrt(squares + DAMPING), -limit), limit)
                store(state, (tree, leaf, 0, lane), value)
                store(state, (tree, leaf, 1, lane), squares)
                store(leaves, (tree, leaf, lane), cast(rint(value), np.int8))
