"""The walk down the trees of a deep forest, which both papers' methods and their training share."""

from collections.abc import Iterator

import numpy as np

from rfseg_ros.forests.boxes import (
    FREE_COLUMN,
    IS_DIAGONAL,
    Features,
    Integrals,
    feature,
    other_quadrants,
)
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, prefetch, store

_THRESHOLD, _NEXT_SPLITS = FREE_COLUMN, FREE_COLUMN + 1
_PLACE, _SPLIT = np.uint64(1), np.uint64(2)  # in a walker, after its index in the nodes
_GROUP = 64  # neighbouring points that walk together: their boxes and tests stay in the cache
_SLICE = 60_000  # tests: a third of a millisecond on a desktop core


def at_roots(trees: int, points: int) -> Array:
    """uint32 [trees, points]: the node of each point in each tree, before any test."""
    return np.arange(trees, dtype=np.uint32).repeat(points).reshape(trees, points)


class Walk:
    """Tests laid out for the integral images that they read."""

    def __init__(
        self,
        integrals: Integrals,
        is_split: Array,
        features: Features,
        thresholds: Array,
        first_child: int,
    ) -> None:
        self._table = integrals.lay_out(features)
        self._split_of = np.where(is_split, np.cumsum(is_split) - 1, -1).astype(np.int32)
        self._first_child = first_child
        # A forest that is still growing has no entry for the newest children.
        children = np.pad(self._split_of, (0, 2 * len(thresholds)), constant_values=-1)[
            first_child:
        ]
        columns = self._table.view(np.int32)
        columns[:, _THRESHOLD] = thresholds
        columns[:, _NEXT_SPLITS : _NEXT_SPLITS + 2] = children[: 2 * len(thresholds)].reshape(-1, 2)

    @classmethod
    def through(cls, forest: DeepForest, integrals: Integrals) -> "Walk":
        features = Features(forest.operations, forest.channels, forest.boxes)
        return cls(integrals, forest.is_split, features, forest.thresholds, forest.trees)

    def advance(
        self, integrals: Integrals, places: Array, nodes: Array, levels: int
    ) -> Iterator[None]:
        """Move `nodes` [trees, places] down by up to `levels`; a leaf stays where it is.

        Yields after each slice of the places, so that the caller can give up in good time.
        """
        if not len(self._table):  # the roots had too few samples to split
            return
        tests, step = (self._split_of, self._table, self._first_child), _SLICE // len(nodes) + 1
        for first in range(0, len(places), step):
            last = min(first + step, len(places))
            _advance(integrals.values.ravel(), places, nodes, first, last, *tests, levels)
            yield


@kernel
def _advance(
    values: Array,
    places: Array,
    nodes: Array,
    first: int,
    last: int,
    split_of: Array,
    table: Array,
    first_child: int,
    levels: int,
) -> None:
    """Level by level, so that one point's cache misses overlap those of the next."""
    all_nodes, walkers = nodes.ravel(), np.empty((len(nodes) * _GROUP + 1) * 4, np.uint32)
    for group in range(first, last, _GROUP):
        end = 0
        for tree in range(len(nodes)):
            for point in range(group, min(group + _GROUP, last)):
                slot, at = np.uint32(tree * len(places) + point), np.uint64(end)
                walkers[at], walkers[at + _PLACE] = slot, places[np.uint32(point)]
                walkers[at + _SPLIT] = split_of[all_nodes[slot]]
                end += 4
        for _ in range(levels):
            # Drop the walkers that are at a leaf.
            kept = 0
            for start in range(0, end, 4):
                goes_on = int(np.int32(walkers[np.uint64(start) + _SPLIT]) >= 0)
                store(walkers, kept, load(walkers, start, 4))
                kept += 4 * goes_on
            end = kept
            for index in range(end // 4):
                at = np.uint64(4 * index)
                place, row = walkers[at + _PLACE], walkers[at + _SPLIT]
                value = feature(values, place, table, row)
                if table[row, IS_DIAGONAL]:
                    value -= other_quadrants(values, place, table, row)
                passed = np.uint32(value > np.int32(table[row, _THRESHOLD]))
                all_nodes[walkers[at]] = first_child + 2 * row + passed
                walkers[at + _SPLIT] = following = table[row, np.uint32(_NEXT_SPLITS + passed)]
                prefetch(table, (max(int(np.int32(following)), 0), 0))
