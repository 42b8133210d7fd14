"""A stage of boosted symmetric trees, and its scoring."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.planes import BORDER, Planes, count_planes, probe_offsets
from rfseg_ros.forests.runs import DEPTH, LEAVES, RUN, Cover, find_leaves
from rfseg_ros.forests.scores import LANES, MAX_SCORE, in_lanes
from rfseg_ros.forests.working_image import ZOOMS, Grid
from rfseg_ros.kernels.arrays import CACHE_LINE, Array, aligned_zeros, check_array, round_up
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, prefetch, store

MAX_TREES = 2048
_TREES_A_PASS = 8  # their leaves fill 32 KB, which a first-level cache holds
_SLICE = 1_500_000  # cells times trees: a quarter of a millisecond on a desktop core


@dataclass(frozen=True, eq=False)
class Stage:
    """Trees whose leaves add up to class scores. Kernels trust whatever passes these checks.

    A level answers 1 where its first probe exceeds its second by more than the threshold. The
    first level's answer is the leaf number's highest bit.
    """

    probes: Array  # int16 [trees, DEPTH, 2, 3]: plane, offset downwards, offset towards the middle
    thresholds: Array  # uint8 [trees, DEPTH]
    leaves: Array  # int8 [trees, LEAVES, classes]
    zoom: int  # the stage's grid is the model's, zoomed by this
    certainty: int  # a cell skips the trees if a class is more probable than this, in 255ths

    def __post_init__(self) -> None:
        if type(self.zoom) is not int or self.zoom not in ZOOMS:
            raise InputError(f"a stage's zoom must be one of {ZOOMS}, not {self.zoom!r}")
        if type(self.certainty) is not int or not 0 <= self.certainty <= 255:
            raise InputError(f"a stage's certainty must be 0 to 255, not {self.certainty!r}")
        if self.leaves.ndim != 3 or not 1 <= len(self.leaves) <= MAX_TREES:
            raise InputError(f"a stage needs the leaves of 1 to {MAX_TREES} trees")
        trees, _, classes = self.leaves.shape
        for name, dtype, shape in [
            ("probes", "int16", (trees, DEPTH, 2, 3)),
            ("thresholds", "uint8", (trees, DEPTH)),
            ("leaves", "int8", (trees, LEAVES, classes)),
        ]:
            check_array(name, getattr(self, name), dtype, shape)
        planes, offsets = self.probes[..., 0], self.probes[..., 1:]
        if planes.min() < 0 or planes.max() >= count_planes(classes):
            raise InputError(f"a probe names a plane outside 0 to {count_planes(classes) - 1}")
        if offsets.min() < -BORDER or offsets.max() > BORDER:
            raise InputError(f"a probe looks farther than {BORDER} cells")
        if _largest_score(self.leaves) > MAX_SCORE:
            raise InputError("the leaves can add up to more than a 16-bit score holds")


def _largest_score(leaves: Array) -> int:
    """A bound on the size of any sum of one leaf from each tree."""
    return int(np.abs(leaves, dtype=np.int16).max(axis=1).sum(axis=0).max(initial=0))


class StageScorer:
    """A stage of a model with this grid, laid out for the kernel."""

    def __init__(self, stage: Stage, grid: Grid) -> None:
        self.zoom, self.certainty = stage.zoom, stage.certainty
        trees = len(stage.leaves)
        spare_trees = round_up(trees, _TREES_A_PASS) - trees
        offsets = probe_offsets(stage.probes, grid.zoomed(stage.zoom))
        self._offsets = np.pad(offsets, [(0, 0), (0, spare_trees), (0, 0), (0, 0)])
        self._thresholds = np.pad(stage.thresholds, [(0, spare_trees), (0, 0)])
        leaves = np.pad(in_lanes(stage.leaves), [(0, spare_trees), (0, 0), (0, 0)])
        by_group = leaves.reshape(len(leaves), LEAVES, -1, LANES).transpose(2, 0, 1, 3)
        self._leaves = aligned_zeros(by_group.shape, np.int8)
        self._leaves[:] = by_group

    def add_in_slices(self, planes: Planes, cover: Cover, scores: Array) -> Iterator[None]:
        """Add to `scores` [rows, columns, lanes] at the covered cells.

        Yields after each slice of the trees, so that the caller can give up in good time.
        """
        cells, slots, runs, left_runs = cover
        found = np.empty((len(runs), _TREES_A_PASS, RUN), np.uint8)
        groups, trees = self._leaves.shape[:2]
        step = round_up(1 + _SLICE // (groups * max(len(runs), 1) * RUN), _TREES_A_PASS)
        forest = self._offsets, self._thresholds, self._leaves
        for first in range(0, trees, step):
            last = min(first + step, trees)
            _add_leaves(
                planes.values, *forest, first, last, cells, slots, runs, left_runs, found, scores
            )
            yield


@kernel
def _add_leaves(
    planes: Array,
    offsets: Array,
    thresholds: Array,
    leaves: Array,
    first: int,
    last: int,
    cells: Array,
    slots: Array,
    runs: Array,
    left_runs: int,
    found: Array,
    scores: Array,
) -> None:
    places = (slots // RUN * (_TREES_A_PASS * RUN) + slots % RUN).astype(np.uint32)
    starts = (cells * scores.shape[2]).astype(np.uint32)
    for tree in range(first, last, _TREES_A_PASS):
        # Between a camera's frames the leaves drop out of the cache, and cells read them at random.
        for leaf in range(0, _TREES_A_PASS * LEAVES, CACHE_LINE // LANES):
            prefetch(leaves, (0, tree, leaf, 0))
        find_leaves(planes, offsets, thresholds, tree, runs, left_runs, found)
        for group in range(len(leaves)):
            sums = scores.ravel()[group * LANES :]
            _add_pass(found.ravel(), places, leaves[group, tree:], starts, sums)


@kernel
def _add_pass(found: Array, places: Array, leaves: Array, starts: Array, sums: Array) -> None:
    for cell in range(len(places)):
        total = load(sums, starts[cell], LANES)
        for tree in range(_TREES_A_PASS):
            leaf = tree * LEAVES + found[places[cell] + tree * RUN]
            total += cast(load(leaves, leaf * LANES, LANES), np.int16)
        store(sums, starts[cell], total)
