"""The first paper's propagation: a superpixel keeps its scores until its intensity changes."""

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.grid.quadtree import Superpixels
from rfseg_ros.grid.scores import LANES
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, store
from rfseg_ros.settings import SegmenterSettings

_BAND = 8  # rows that are refreshed together


class ScoreCache:
    """Remembers each superpixel as it was, to tell whether its scores still hold."""

    def __init__(self, grid: Grid, classes: int) -> None:
        self.scores = aligned_zeros((*grid, round_up(classes, LANES)), np.int16)
        self._sides = np.zeros(grid, np.uint8)
        self._means = np.zeros(grid, np.float32)
        self._bands = np.arange(grid.rows) // _BAND
        self._frames = 0  # since it last forgot

    def forget(self) -> None:
        self._frames = 0

    def find_stale(self, superpixels: Superpixels, settings: SegmenterSettings) -> Array:
        """bool [rows, columns]: the centres that the caller must now classify.

        The "paper" rule compares with the previous frame alone. The "drift" rule compares with the
        last classification, so that slow changes add up. As intensity misses changes of colour or
        surroundings, it also refreshes each superpixel once in every period.
        """
        _, sides, means = superpixels
        stale, period = np.empty(sides.shape, np.bool_), settings.refresh_period
        due = np.full(len(sides), self._frames == 0)
        if settings.propagation_rule == "drift":
            due |= self._bands % period == self._frames % period
        max_change = float(settings.max_intensity_change)
        _compare(sides, means, self._sides, self._means, max_change, due, stale)
        if settings.propagation_rule != "drift":
            self._means[:] = means
        self._frames += 1
        return stale


@kernel
def _compare(
    sides: Array,
    means: Array,
    old_sides: Array,
    old_means: Array,
    max_change: float,
    due_rows: Array,
    stale: Array,
) -> None:
    for row in range(sides.shape[0]):
        due = due_rows[row]
        for column in range(sides.shape[1]):
            side, mean, old_mean = sides[row, column], means[row, column], old_means[row, column]
            changed = (side != old_sides[row, column]) | (abs(mean - old_mean) > max_change)
            stale[row, column] = (side > 0) & (changed | due)
            old_sides[row, column] = side
            old_means[row, column] = mean if changed | due else old_mean


@kernel
def spread_scores(scores: Array, centres: Array, cells: Array, found: Array) -> None:
    """Give some cells the uint8 scores `found` for them, and then all those of their centres."""
    lanes, centres = scores.shape[2], centres.ravel()
    for lane in range(0, lanes, LANES):
        for index, cell in enumerate(cells):
            store(scores, cell * lanes + lane, cast(load(found, (index, lane), LANES), np.int16))
        for cell, centre in enumerate(centres):
            store(scores, cell * lanes + lane, load(scores, centre * lanes + lane, LANES))
