"""Growing oblivious trees by Newton boosting on the softmax loss.

A scene's cells err together, so the usual gain favours tests that learn single scenes by heart.
Here a test is worth only as much as it helps two halves of the images in the same way.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros
from rfseg_ros.forests.boosted.batches import DEPTH, LEAVES
from rfseg_ros.grid.scores import LANES, SCORE_UNIT, softmax
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, lane_sum, load, select, splat, store
from rfseg_ros.training.boosted.candidates import BINS, as_test, choose_edges

BLOCK = 32  # candidates searched together: their histograms fit a first-level cache
BLOCKS_A_LEVEL = 4
RATE = 0.3
L2 = 30.0
OWN_SHARE = 0.03  # of the usual gain, so that a class in only one half of the images is learnt
_HISTOGRAMS = BLOCK * BINS * LANES + LANES


class Tree(NamedTuple):
    feature_offsets: Array
    thresholds: Array
    leaves: Array  # int8 [LEAVES, lanes]


class Grower:
    """Grows trees one after another on one table of cells, and keeps their scores up to date."""

    def __init__(
        self,
        rng: np.random.Generator,
        pairs: Array,
        class_weights: Array,
        differences: Array,
        labels: Array,
        scores: Array,
    ) -> None:
        self._rng, self._pairs, self._labels, self._scores = rng, pairs, labels, scores
        self._loss_weights = class_weights[labels]
        self._edges = choose_edges(rng, differences)
        self._bins = _to_bins(differences, self._edges)
        self._derivatives = aligned_zeros((len(labels), 2, scores.shape[1]), np.float32)

    def grow(self, workers: Executor, limit: int, search_cells: int, halves: Array) -> Tree:
        """Add a tree with leaves from -`limit` to `limit`. `halves` are 0 or 1 for each cell."""
        errors = _differentiate(self._scores, self._labels, self._derivatives)
        errors *= self._loss_weights
        self._derivatives *= self._loss_weights[:, None, None]
        # Badly scored cells say the most about a test. Weights undo the bias of favouring them.
        chances = np.minimum(errors * (search_cells / errors.sum()), 1)
        searched = np.flatnonzero(self._rng.random(len(chances)) < chances)
        weights = (1 / chances[searched]).astype(np.float32)
        nodes = np.zeros(len(self._labels), np.uint8)
        feature_offsets, thresholds = np.empty((DEPTH, 2, 3), np.int16), np.empty(DEPTH, np.uint8)
        for level in range(DEPTH):
            keys = nodes + nodes + halves
            order = np.argsort(keys[searched], kind="stable")
            pair, edge = self._best_split(workers, searched[order], weights[order], keys)
            test = as_test(self._pairs[pair], self._edges[edge, pair])
            feature_offsets[level], thresholds[level], negated = test
            nodes = nodes + nodes + ((self._bins[pair // BLOCK, :, pair % BLOCK] > edge) != negated)
        totals = _total_by_leaf(nodes, self._derivatives)
        steps = -RATE * totals[:, 0] / (totals[:, 1] + L2)
        leaves = np.rint(steps / SCORE_UNIT).clip(-limit, limit).astype(np.int8)
        self._scores += leaves[nodes]
        return Tree(feature_offsets, thresholds, leaves)

    def _best_split(
        self, workers: Executor, cells: Array, weights: Array, keys: Array
    ) -> tuple[int, int]:
        def search(block: int) -> Array:
            return split_gains(self._bins[block], cells, weights, keys, self._derivatives)

        blocks = self._rng.choice(len(self._bins), BLOCKS_A_LEVEL, replace=False)
        gains = np.array(list(workers.map(search, blocks)))
        block, pair, edge = np.unravel_index(gains.argmax(), gains.shape)
        return int(blocks[block] * BLOCK + pair), int(edge)


@kernel
def _to_bins(differences: Array, edges: Array) -> Array:
    """uint8 [blocks, cells, BLOCK]: how many of its edges each difference exceeds."""
    cells, pairs = differences.shape
    bins = np.empty((pairs // BLOCK, cells, BLOCK), np.uint8)
    for cell in range(cells):
        for first in range(0, pairs, BLOCK):
            difference, count = load(differences, (cell, first), BLOCK), splat(np.uint8(0), BLOCK)
            for edge in range(BINS - 1):
                count = select(difference > load(edges, (edge, first), BLOCK), count + 1, count)
            store(bins, (first // BLOCK, cell, 0), count)
    return bins


@kernel
def _differentiate(scores: Array, labels: Array, derivatives: Array) -> Array:
    """Write each cell's gradient and Hessian. Returns its chance of a wrong class, plus 1%."""
    cells, lanes = scores.shape
    errors = np.empty(cells)
    probabilities = np.empty(lanes, np.float32)
    for cell in range(cells):
        softmax(scores, cell * lanes, probabilities)
        for lane in range(0, lanes, LANES):
            # The floor keeps products clear of denormal numbers, which are slow.
            probability = max(load(probabilities, lane, LANES), 1e-9)
            store(derivatives, (cell, 0, lane), probability)
            store(derivatives, (cell, 1, lane), probability - probability * probability)
        derivatives[cell, 0, labels[cell]] -= 1
        errors[cell] = 1.01 - probabilities[labels[cell]]
    return errors


@kernel
def split_gains(
    bins: Array, cells: Array, weights: Array, keys: Array, derivatives: Array
) -> Array:
    """float32 [BLOCK, BINS - 1]: the gain of each split, summed over the nodes of a level.

    A cell's key is twice its node, plus its half of the images. `cells` come sorted by key, so that
    one node's histograms at a time are enough: of Hessian, and of each half's gradient.
    """
    gains = np.zeros((BLOCK, BINS - 1), np.float32)
    memory = np.empty(3 * _HISTOGRAMS + LANES, np.float32)
    histograms = memory[-np.int64(memory.ctypes.data // 4) % LANES :]  # on a cache line
    for lane in range(0, derivatives.shape[2], LANES):
        histograms[:] = 0
        for index in range(len(cells)):
            cell = cells[index]
            gradient = load(derivatives, (cell, 0, lane), LANES) * weights[index]
            hessian = load(derivatives, (cell, 1, lane), LANES) * weights[index]
            half = (1 + keys[cell] % 2) * _HISTOGRAMS
            for pair in range(BLOCK):
                at = (pair * BINS + bins[cell, pair]) * LANES
                store(histograms, at, load(histograms, at, LANES) + hessian)
                store(histograms, half + at, load(histograms, half + at, LANES) + gradient)
            if index + 1 == len(cells) or keys[cells[index + 1]] // 2 != keys[cell] // 2:
                _add_gains(histograms, gains)
                histograms[:] = 0
    return gains


@inlined
def _split_gain(hessian: Vector, first: Vector, second: Vector) -> Vector:
    """Newton's gain would square the whole gradient. This counts what the two halves agree on."""
    agreed = first * second + (first * first + second * second) * OWN_SHARE
    return agreed / (hessian + L2)


@kernel
def _add_gains(histograms: Array, gains: Array) -> None:
    for pair in range(BLOCK):
        start, zero = pair * BINS * LANES, splat(np.float32(0), LANES)
        hessian = first = second = low_hessian = low_first = low_second = zero
        for at in range(start, start + BINS * LANES, LANES):
            hessian += load(histograms, at, LANES)
            first += load(histograms, _HISTOGRAMS + at, LANES)
            second += load(histograms, 2 * _HISTOGRAMS + at, LANES)
        for edge in range(BINS - 1):
            at = start + edge * LANES
            low_hessian += load(histograms, at, LANES)
            low_first += load(histograms, _HISTOGRAMS + at, LANES)
            low_second += load(histograms, 2 * _HISTOGRAMS + at, LANES)
            high = _split_gain(hessian - low_hessian, first - low_first, second - low_second)
            gains[pair, edge] += lane_sum(_split_gain(low_hessian, low_first, low_second) + high)


@kernel
def _total_by_leaf(nodes: Array, derivatives: Array) -> Array:
    totals = np.zeros((LEAVES, 2, derivatives.shape[2]), np.float32)
    for cell in range(len(nodes)):
        for lane in range(0, 2 * derivatives.shape[2], LANES):
            at = nodes[cell], 0, lane
            store(totals, at, load(totals, at, LANES) + load(derivatives, (cell, 0, lane), LANES))
    return totals
