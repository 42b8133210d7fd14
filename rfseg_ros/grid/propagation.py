"""Label propagation: all that is kept between frames, and the rule for forgetting it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.grid.quadtree import Superpixels
from rfseg_ros.grid.scores import LANES
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, store
from rfseg_ros.settings import SegmenterSettings

_BAND = 8  # rows that are refreshed together, so that the forest can skip the others' batches
_LONGEST_GAP = 500_000_000  # nanoseconds


class Origin(NamedTuple):
    """When a frame was taken, and by what."""

    stamp: int  # nanoseconds; 0 for none
    source: Hashable = None

    def follows(self, previous: "Origin") -> bool:
        is_soon_after = 0 < previous.stamp < self.stamp <= previous.stamp + _LONGEST_GAP
        return is_soon_after and self.source == previous.source


@dataclass
class ScoreCache:
    scores: Array  # int16 [rows, columns, lanes]: what the last stage's trees gave each cell
    dirty: Array  # bool [rows, columns]: where that is out of date


class Changes(NamedTuple):
    stale: Array  # bool [rows, columns]: the centres that are new, changed or due
    due: Array  # bool [rows]: those that the round-robin refresh has come to
    fewest_a_batch: int  # in a busy frame, a batch that is not due needs this many stale centres


class Propagation:
    """Remembers each superpixel as it was, to tell whether its cached scores still hold."""

    def __init__(self, grid: Grid, classes: int) -> None:
        scores = aligned_zeros((*grid, round_up(classes, LANES)), np.int16)
        self.cache = ScoreCache(scores, np.ones(grid, np.bool_))
        self._sides = np.zeros(grid, np.uint8)
        self._means = np.zeros(grid, np.float32)
        self._bands = np.arange(grid.rows) // _BAND
        self._frames = 0  # since it last forgot
        self._sizes: Hashable = None
        self._origin: Origin | None = None
        self._compared: tuple[Array, Array] | None = None  # the last frame's `stale` and `centres`

    def forget(self) -> None:
        self._frames = 0

    def begin_frame(self, sizes: Hashable, origin: Origin | None, is_reusable: bool) -> None:
        """Forget the previous frame unless it was compared, is reusable and leads to this one."""
        follows = origin is None or (self._origin is not None and origin.follows(self._origin))
        if not (follows and self._compared and sizes == self._sizes):
            self.forget()
        self._sizes = sizes if is_reusable else None
        self._origin, self._compared = origin, None

    def find_changes(self, superpixels: Superpixels, settings: SegmenterSettings) -> Changes:
        """Find the superpixels that the caller must now classify.

        The "paper" rule compares with the previous frame alone. The "drift" rule compares with the
        last classification, so that slow changes add up. As intensity misses changes of colour or
        surroundings, it also refreshes each superpixel once in every period.
        """
        centres, sides, means = superpixels
        stale, period = np.empty(sides.shape, np.bool_), settings.refresh_period
        due = np.full(len(sides), self._frames == 0)
        if settings.propagation_rule == "drift":
            due |= self._bands % period == self._frames % period
        max_change = float(settings.max_intensity_change)
        _compare(sides, means, self._sides, self._means, max_change, due, stale)
        if settings.propagation_rule == "paper":
            self._means[:] = means
        self._frames += 1
        self._compared = stale, centres
        return Changes(stale, due, settings.min_run)

    @property
    def propagated_share(self) -> float:
        """The share of the last frame's cells whose superpixels were unchanged and not due."""
        if not self._compared:
            return 0.0
        stale, centres = self._compared
        return 1 - np.count_nonzero(stale.take(centres)) / centres.size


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
