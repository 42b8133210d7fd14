"""Propagation: the last frame's scores follow the image's motion, and become the auto-context."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.auto_context import enlarge
from rfseg_ros.forests.boosted.schedule import WHOLE, Plan, Schedule
from rfseg_ros.grid.motion import BLOCK, SUBCELLS, BlockMatcher
from rfseg_ros.grid.scores import LANES, MAX_DEFICIT, blank_scores, highest_lane
from rfseg_ros.grid.upsampling import best_classes
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, load, store
from rfseg_ros.settings import SegmenterSettings

EXIT_THRESHOLD = 240  # the least for propagated scores, which are surer than a coarse stage's
MAX_DISAGREEMENT = 512  # with the coarse stage's score: odds of about 50 to 1


class Propagation:
    """A frame that gets a `plan` goes through `blend` and `keep`, and any other through `start`."""

    def __init__(self, grid: Grid, classes: int) -> None:
        self._grid, self._blank = grid, blank_scores(classes)
        self._matcher = BlockMatcher(grid)
        self._schedule = Schedule(grid, self._matcher.blocks)

    def start(self, pixels: Array, coarse: Array, scores: Array) -> None:
        """Keep a working image, and its scores after the coarse and after the normal stages."""
        self._matcher.start(pixels)
        self._coarse, self._scores = np.empty_like(coarse), np.empty_like(scores)
        for given, kept in (coarse, self._coarse), (scores, self._scores):
            _normalise(given, np.ones(given.shape[:2], np.bool_), self._blank, kept)

    def plan(self, pixels: Array, settings: SegmenterSettings, follows: bool) -> Plan | None:
        """For the next working image, or None if that is to be labelled afresh."""
        if not follows:
            self._schedule.forget()
            return None
        self._motion = self._matcher.match(pixels, best_classes(self._coarse), settings.quadtree)
        return self._schedule.plan(self._motion, settings)

    def blend(self, plan: Plan, coarse: Array) -> Array:
        """The last frame's scores, moved and mixed with the new ones of the coarse stage."""
        _normalise(coarse, plan.coarse_cells, self._blank, self._coarse)
        scores = enlarge(self._coarse, self._grid)
        blend_moved(self._scores, self._motion.vectors, plan.weights, scores)
        return scores

    def keep(self, scores: Array, changed: Array) -> None:
        """Keep the blended scores, after a stage has added to the `changed` cells."""
        _normalise(scores, changed, self._blank, scores)
        self._scores = scores


@kernel
def _normalise(scores: Array, is_chosen: Array, blank: Array, normalised: Array) -> None:
    """Write the chosen cells' scores with their best at zero."""
    lanes = scores.shape[2]
    for cell, is_set in enumerate(is_chosen.ravel()):
        if is_set:
            peak = highest_lane(scores, cell * lanes, lanes)
            for lane in range(0, lanes, LANES):
                deficit = max(load(scores, cell * lanes + lane, LANES), peak - MAX_DEFICIT) - peak
                store(normalised, cell * lanes + lane, min(deficit, load(blank, lane, LANES)))


@inlined
def _towards(own: Vector, goal: Vector, sixteenths: int) -> Vector:
    return own + (((goal - own) * sixteenths + 8) >> 4)


@inlined
def _mixed(coarse: Vector, moved: Vector, weight: int) -> Vector:
    if weight == WHOLE:
        return moved
    change = min(max(moved - coarse, -MAX_DISAGREEMENT), MAX_DISAGREEMENT)
    return _towards(coarse, coarse + change, weight)


@inlined
def _between_columns(scores: Array, row: int, place: int, lane: int) -> Vector:
    """`place` counts SUBCELLS from the first column. Beyond the grid, its edge is read."""
    rows, columns, _ = scores.shape
    row, left = min(max(row, 0), rows - 1), place // SUBCELLS
    before = load(scores, (row, min(max(left, 0), columns - 1), lane), LANES)
    after = load(scores, (row, min(max(left + 1, 0), columns - 1), lane), LANES)
    return _towards(before, after, place % SUBCELLS)


@kernel
def blend_moved(previous: Array, vectors: Array, weights: Array, scores: Array) -> None:
    """Move `scores` towards the `previous` ones of each cell's old place, if that was in view.

    Both must be normalised, so that no product overflows.
    """
    rows, columns, lanes = scores.shape
    for first_row in range(0, rows, BLOCK):
        for column in range(columns):
            block = np.uint32(first_row // BLOCK), np.uint32(column // BLOCK)
            top, down = divmod(first_row * SUBCELLS + vectors[block[0], block[1], 0], SUBCELLS)
            place = column * SUBCELLS + vectors[block[0], block[1], 1]
            weight = weights[block] if -SUBCELLS < place < columns * SUBCELLS else 0
            for lane in range(0, lanes, LANES):
                upper = _between_columns(previous, top, place, lane)
                for step in range(BLOCK):
                    lower = _between_columns(previous, top + step + 1, place, lane)
                    if first_row + step < rows:
                        at = first_row + step, column, lane
                        own = load(scores, at, LANES)
                        was_seen = -SUBCELLS < (top + step) * SUBCELLS + down < rows * SUBCELLS
                        moved = _towards(upper, lower, down)
                        store(scores, at, _mixed(own, moved, weight if was_seen else 0))
                    upper = lower
