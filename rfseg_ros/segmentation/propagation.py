"""Which superpixels can keep the scores that they have."""

from typing import NamedTuple

import numpy as np

from rfseg_ros.forests.scores import LANES
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, store
from rfseg_ros.segmentation.quadtree import Superpixels

_BAND = 8  # rows that take their turn together: whole rows let the forest skip the others' runs


class Changes(NamedTuple):
    stale: Array  # bool [rows, columns]: the centres that are new, changed or due
    due: Array  # bool [rows]: those whose turn it is


class Propagation:
    """Remembers each superpixel as it was, to tell whether it has changed."""

    def __init__(self, grid: Grid) -> None:
        self._sides = np.zeros(grid, np.uint8)
        self._means = np.zeros(grid, np.float32)
        self._bands = np.arange(grid.rows) // _BAND
        self._frame = 0

    def reset(self) -> None:
        self._frame = 0

    def advance(
        self, superpixels: Superpixels, max_change: float, period: int, rule: str
    ) -> Changes:
        """Find the superpixels that the caller must now classify.

        The "paper" rule compares with the previous frame alone. The "drift" rule compares with the
        last classification, so that slow changes add up; and since intensity misses changes of
        colour or surroundings, it also gives each superpixel a turn in every period.
        """
        _, sides, means = superpixels
        stale = np.empty(sides.shape, np.bool_)
        due = self._bands % period == (-1 if rule == "paper" else self._frame % period)
        due |= self._frame == 0
        _compare(sides, means, self._sides, self._means, float(max_change), due, stale)
        if rule == "paper":
            self._means[:] = means
        self._frame += 1
        return Changes(stale, due)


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
def spread_scores(scores: Array, owners: Array, centres: Array, found: Array) -> None:
    """Give some centres the uint8 scores `found` for them, and every cell those of its centre."""
    lanes, owners = scores.shape[2], owners.ravel()
    for lane in range(0, lanes, LANES):
        for index, centre in enumerate(centres):
            store(scores, centre * lanes + lane, cast(load(found, (index, lane), LANES), np.int16))
        for cell, owner in enumerate(owners):
            store(scores, cell * lanes + lane, load(scores, owner * lanes + lane, LANES))
