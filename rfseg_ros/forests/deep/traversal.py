"""Tree traversal for a deep forest, which both papers' methods and their training share."""

from collections.abc import Iterator

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep.box_features import (
    ABSOLUTE_DIFFERENCE,
    COLUMNS,
    DIAGONAL,
    FRACTION_BITS,
    FREE_COLUMN,
    OPERATION,
    Features,
    Integrals,
    cell,
    other_quadrants,
    weighted_sum,
)
from rfseg_ros.forests.deep.forest import DeepForest
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, prefetch, store

# A test fails on one range of sums, which also serves for those that drop the sign.
_NODE, _LOWEST, _SPAN, _CHILDREN = range(FREE_COLUMN, FREE_COLUMN + 4)
_PLACE, _STATE, _CURSOR = np.uint64(1), np.uint64(2), np.uint64(4)  # after its index in the nodes
_GROUP = 64  # neighbouring points that descend together: their boxes and tests stay in the cache
_SLICE = 60_000  # tests: a third of a millisecond on a desktop core


def at_roots(trees: int, points: int) -> Array:
    """uint32 [trees, points]: the node of each point in each tree, before any test."""
    return np.arange(trees, dtype=np.uint32).repeat(points).reshape(trees, points)


class Traversal:
    """Tests laid out for the integral images that they read.

    A cursor's state is where its test starts in the table or, at a leaf, the node's complement.
    """

    def __init__(
        self,
        integrals: Integrals,
        is_split: Array,
        features: Features,
        thresholds: Array,
        first_child: int,
    ) -> None:
        splits = np.flatnonzero(is_split)
        # A forest that is still growing has no entry in `is_split` for the newest children.
        self._states = ~np.arange(first_child + 2 * len(splits), dtype=np.uint32)
        self._states[splits] = COLUMNS * np.arange(len(splits))
        limits = thresholds.astype(np.int64) << FRACTION_BITS
        unsigned = features.operations == ABSOLUTE_DIFFERENCE
        lowest = np.where(unsigned & (limits >= 0), -limits, -(2**31))
        table = integrals.lay_out(features)
        table[:, _NODE], table[:, _LOWEST] = splits, lowest
        table[:, _SPAN] = limits + 2**FRACTION_BITS - 1 - lowest
        table[:, _CHILDREN : _CHILDREN + 2] = self._states[first_child:].reshape(-1, 2)
        self._table = table.ravel()
        # With None, the kernel is compiled without that branch, and keeps its registers.
        self._diagonals = True if DIAGONAL in features.operations else None

    @classmethod
    def through(cls, forest: DeepForest, integrals: Integrals) -> "Traversal":
        features = Features(forest.operations, forest.channels, forest.boxes)
        return cls(integrals, forest.is_split, features, forest.thresholds, forest.trees)

    def advance(
        self, integrals: Integrals, places: Array, nodes: Array, levels: int
    ) -> Iterator[None]:
        """Move `nodes` [trees, places] down by up to `levels`; a leaf stays where it is.

        Yields after each slice of the places, so that the caller can give up in good time.
        """
        tests, step = (self._states, self._table, self._diagonals), _SLICE // len(nodes) + 1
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
    states: Array,
    table: Array,
    diagonals: bool | None,
    levels: int,
) -> None:
    """Level by level, so that one point's cache misses overlap those of the next."""
    all_nodes, cursors = nodes.ravel(), np.empty((len(nodes) * _GROUP + 1) * 4, np.uint32)
    for group in range(first, last, _GROUP):
        end = np.uint64(0)
        for tree in range(len(nodes)):
            for point in range(group, min(group + _GROUP, last)):
                cursors[end] = slot = np.uint32(tree * len(places) + point)
                cursors[end + _PLACE] = places[np.uint32(point)]
                cursors[end + _STATE] = state = states[all_nodes[slot]]
                end += _CURSOR * np.uint64(np.int32(state) >= 0)
        for _ in range(levels):
            signs = np.uint32(0)
            for at in range(np.uint64(0), end, _CURSOR):
                place, row = cursors[at + _PLACE], cursors[at + _STATE]
                value = np.int64(weighted_sum(values, place, table, row))
                if diagonals is not None and cell(table, row, OPERATION) == DIAGONAL:
                    value -= other_quadrants(values, place, table, row)
                passed = np.uint32(value - cell(table, row, _LOWEST)) > cell(table, row, _SPAN)
                cursors[at + _STATE] = state = cell(table, row, _CHILDREN + passed)
                signs |= state
                prefetch(table, state)
            if np.int32(signs) < 0:
                end = _drop_arrived(cursors, end, all_nodes)
        for at in range(np.uint64(0), end, _CURSOR):
            all_nodes[cursors[at]] = cell(table, cursors[at + _STATE], _NODE)


@kernel
def _drop_arrived(cursors: Array, end: np.uint64, nodes: Array) -> np.uint64:
    """Note the leaves that cursors have reached. The others' nodes are wrong until they stop."""
    kept = np.uint64(0)
    for at in range(np.uint64(0), end, _CURSOR):
        state = cursors[at + _STATE]
        nodes[cursors[at]] = ~state
        store(cursors, kept, load(cursors, at, 4))
        kept += _CURSOR * np.uint64(np.int32(state) >= 0)
    return kept
