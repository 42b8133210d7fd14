"""Which superpixels can keep the scores that they have."""

import numpy as np

from rfseg_ros.forests.scores import LANES
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, store
from rfseg_ros.segmentation.quadtree import Superpixels

_BAND = 8  # rows that take their turn together: whole rows let the forest skip the others' runs


class Propagation:
    """Remembers each superpixel as it was, to tell whether it has changed."""

    def __init__(self, grid: Grid) -> None:
        self._sides = np.zeros(grid, np.uint8)
        self._means = np.zeros(grid, np.float32)
        self._frame = 0

    def reset(self) -> None:
        self._sides[:] = 0
        self._frame = 0

    def advance(self, superpixels: Superpixels, max_change: float, period: int, rule: str) -> Array:
        """Return bool [rows, columns]: the centres that the caller must now classify.

        The "paper" rule compares with the previous frame alone. The "drift" rule compares with the
        last classification, so that slow changes add up; and since intensity misses changes of
        colour or surroundings, it also gives each superpixel a turn in every period.
        """
        _, sides, means = superpixels
        stale = np.empty(sides.shape, np.bool_)
        turn = -1 if rule == "paper" else self._frame % period
        _compare(sides, means, self._sides, self._means, float(max_change), turn, period, stale)
        if rule == "paper":
            self._means[:] = means
        self._frame += 1
        return stale


@kernel
def _compare(
    sides: Array,
    means: Array,
    old_sides: Array,
    old_means: Array,
    max_change: float,
    turn: int,
    period: int,
    stale: Array,
) -> None:
    for row in range(sides.shape[0]):
        due = row // _BAND % period == turn
        for column in range(sides.shape[1]):
            side, mean, old_mean = sides[row, column], means[row, column], old_means[row, column]
            changed = (side != old_sides[row, column]) | (abs(mean - old_mean) > max_change)
            stale[row, column] = (side > 0) & (changed | due)
            old_sides[row, column] = side
            old_means[row, column] = mean if changed | due else old_mean


@kernel
def renew_scores(
    scores: Array, owners: Array, stale: Array, doubtful: Array, inherited: Array, verdicts: Array
) -> None:
    """Give each cell of a stale superpixel its inherited scores; the others keep their `scores`.

    A cell in doubt also gets the trees' verdict on the superpixel's centre.
    """
    lanes = scores.shape[2]
    owners, stale, doubtful = owners.ravel(), stale.ravel(), doubtful.ravel()
    for lane in range(0, lanes, LANES):
        for cell in range(len(owners)):
            owner, at = owners[cell], cell * lanes + lane
            # Multiplying by 0 or 1 is quicker than branching on what no CPU can predict.
            verdict = load(verdicts, owner * lanes + lane, LANES) * np.int16(doubtful[cell])
            old = load(scores, at, LANES)
            change = load(inherited, at, LANES) + verdict - old
            store(scores, at, old + change * np.int16(stale[owner]))


@kernel
def spread_scores(scores: Array, owners: Array, centres: Array, found: Array) -> None:
    """Give some centres the uint8 scores `found` for them, and every cell those of its centre."""
    lanes, owners = scores.shape[2], owners.ravel()
    for lane in range(0, lanes, LANES):
        for index, centre in enumerate(centres):
            store(scores, centre * lanes + lane, cast(load(found, (index, lane), LANES), np.int16))
        for cell, owner in enumerate(owners):
            store(scores, cell * lanes + lane, load(scores, owner * lanes + lane, LANES))
