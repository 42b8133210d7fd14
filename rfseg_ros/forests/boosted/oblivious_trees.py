"""A stage of boosted oblivious trees, and its scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfseg_ros.arrays import CACHE_LINE, Array, aligned_zeros, check_array, round_up
from rfseg_ros.errors import InputError
from rfseg_ros.forests.boosted.batches import BATCH, DEPTH, LEAVES, Batches, find_leaves
from rfseg_ros.grid.feature_maps import BORDER, FeatureMaps, count_feature_maps, flat_offsets
from rfseg_ros.grid.scores import LANES, MAX_SCORE, in_lanes
from rfseg_ros.grid.working_image import PYRAMID_LEVELS, Grid
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, prefetch, store

MAX_TREES = 2048
_TREES_A_PASS = 8  # their leaves fill 32 KB, which a first-level cache holds
_PASS_BYTES = _TREES_A_PASS * LEAVES * LANES
_SLICE = 1_500_000  # cells times trees: a quarter of a millisecond on a desktop core


@dataclass(frozen=True, eq=False)
class Stage:
    """Trees whose leaves add up to class scores. Kernels trust whatever passes these checks.

    Each level of a tree reads two features, and answers 1 where the first exceeds the second by
    more than the threshold. The first level's answer is the leaf number's highest bit.
    """

    feature_offsets: Array  # int16 [trees, DEPTH, 2, 3]: map, rows down, columns to the middle
    thresholds: Array  # uint8 [trees, DEPTH]
    leaves: Array  # int8 [trees, LEAVES, classes]
    pyramid_level: int  # the stage's grid has 2 to this power times the model's cells a side
    exit_threshold: int  # a cell skips the trees if a class is more probable than this, in 255ths
    is_local: bool = False  # it reads the local feature maps, and its offsets are not mirrored

    def __post_init__(self) -> None:
        # Errors name these by their keys in the model file.
        if type(self.pyramid_level) is not int or self.pyramid_level not in PYRAMID_LEVELS:
            raise InputError(
                f"a stage's zoom must be one of {PYRAMID_LEVELS}, not {self.pyramid_level!r}"
            )
        if type(self.exit_threshold) is not int or not 0 <= self.exit_threshold <= 255:
            raise InputError(f"a stage's certainty must be 0 to 255, not {self.exit_threshold!r}")
        if type(self.is_local) is not bool:
            raise InputError(f"a stage's local must be true or false, not {self.is_local!r}")
        if self.leaves.ndim != 3 or not 1 <= len(self.leaves) <= MAX_TREES:
            raise InputError(f"a stage needs the leaves of 1 to {MAX_TREES} trees")
        trees, _, classes = self.leaves.shape
        check_array("probes", self.feature_offsets, "int16", (trees, DEPTH, 2, 3))
        check_array("thresholds", self.thresholds, "uint8", (trees, DEPTH))
        check_array("leaves", self.leaves, "int8", (trees, LEAVES, classes))
        maps, offsets = self.feature_offsets[..., 0], self.feature_offsets[..., 1:]
        if maps.min() < 0 or maps.max() >= count_feature_maps(classes):
            raise InputError(
                f"a test reads a feature map outside 0 to {count_feature_maps(classes) - 1}"
            )
        if offsets.min() < -BORDER or offsets.max() > BORDER:
            raise InputError(f"a test looks farther than {BORDER} cells")
        if _largest_score(self.leaves) > MAX_SCORE:
            raise InputError("the leaves can add up to more than a 16-bit score holds")

    @cached_property
    def grouped_leaves(self) -> Array:
        """int8 [groups of classes, trees of whole passes, LEAVES, LANES], for every grid."""
        spare_trees = -len(self.leaves) % _TREES_A_PASS
        leaves = np.pad(in_lanes(self.leaves), [(0, spare_trees), (0, 0), (0, 0)])
        by_group = leaves.reshape(len(leaves), LEAVES, -1, LANES).transpose(2, 0, 1, 3)
        grouped = aligned_zeros(by_group.shape, np.int8)
        grouped[:] = by_group
        return grouped


def _largest_score(leaves: Array) -> int:
    """A bound on the size of any sum of one leaf from each tree."""
    return int(np.abs(leaves, dtype=np.int16).max(axis=1).sum(axis=0).max(initial=0))


class StageScorer:
    """A stage of a model with this grid, laid out for the kernel."""

    def __init__(self, stage: Stage, grid: Grid) -> None:
        self.pyramid_level, self.exit_threshold = stage.pyramid_level, stage.exit_threshold
        self._leaves, spare_trees = stage.grouped_leaves, -len(stage.leaves) % _TREES_A_PASS
        grid = grid.at_level(stage.pyramid_level)
        offsets = flat_offsets(stage.feature_offsets, grid, stage.is_local)
        self._offsets = np.pad(offsets, [(0, 0), (0, spare_trees), (0, 0), (0, 0)])
        self._thresholds = np.pad(stage.thresholds, [(0, spare_trees), (0, 0)])

    def add_in_slices(self, maps: FeatureMaps, batches: Batches, scores: Array) -> Iterator[None]:
        """Add to `scores` [rows, columns, lanes] at the batches' cells.

        Yields after each slice of the trees, so that the caller can give up in good time.
        """
        cells, positions, origins, left_batches = batches
        found = np.empty((len(origins), _TREES_A_PASS, BATCH), np.uint8)
        groups, trees = self._leaves.shape[:2]
        step = round_up(1 + _SLICE // (groups * max(len(origins), 1) * BATCH), _TREES_A_PASS)
        forest = self._offsets, self._thresholds, self._leaves
        for first in range(0, trees, step):
            last = min(first + step, trees)
            _add_leaves(
                maps.values,
                *forest,
                first,
                last,
                cells,
                positions,
                origins,
                left_batches,
                found,
                scores,
            )
            yield


@kernel
def _add_leaves(
    maps: Array,
    offsets: Array,
    thresholds: Array,
    leaves: Array,
    first: int,
    last: int,
    cells: Array,
    positions: Array,
    origins: Array,
    left_batches: int,
    found: Array,
    scores: Array,
) -> None:
    places = (positions // BATCH * (_TREES_A_PASS * BATCH) + positions % BATCH).astype(np.uint32)
    starts = (cells * scores.shape[2]).astype(np.uint32)
    for tree in range(first, last, _TREES_A_PASS):
        find_leaves(maps, offsets, thresholds, tree, origins, left_batches, found)
        for group in range(len(leaves)):
            sums = scores.ravel()[group * LANES :]
            _add_pass(found.ravel(), places, leaves[group, tree:], starts, sums)


@kernel
def _add_pass(found: Array, places: Array, leaves: Array, starts: Array, sums: Array) -> None:
    for cell in range(len(places)):
        # Between a camera's frames the leaves drop out of the cache, so fetch the next pass's.
        prefetch(leaves, _PASS_BYTES + min(cell * CACHE_LINE, _PASS_BYTES))
        total = load(sums, starts[cell], LANES)
        for tree in range(_TREES_A_PASS):
            leaf = tree * LEAVES + found[places[cell] + tree * BATCH]
            total += cast(load(leaves, leaf * LANES, LANES), np.int16)
        store(sums, starts[cell], total)
