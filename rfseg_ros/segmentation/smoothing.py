"""Smoothing that stops at the image's edges.

Four sweeps cross the grid: right, left, down and up. In each, a cell's scores move towards those of
the cell before it, the farther the more alike the two look. So evidence travels across a whole
road, while a pole keeps its own.
"""

import numpy as np

from rfseg_ros.forests.planes import BLUENESS, BORDER, BRIGHTNESS, REDNESS, Planes
from rfseg_ros.forests.scores import LANES
from rfseg_ros.kernels.arrays import Array, round_up
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, exp, fraction, load, store

STRONGEST_PULL = 0.97
FALL_OFF = 0.05  # of the pull's logarithm, for each step of difference in brightness
_ACROSS, _DOWN = 0, 1
_SIGN = 0x8000  # adding this turns signed scores into unsigned ones in the same order, and back


def smooth(scores: Array, planes: Planes) -> Array:
    """A smoothed copy of int16 scores [rows, columns, lanes] on the grid of `planes`."""
    rows, columns = planes.grid
    pulls = np.empty((2, rows, round_up(columns, 16)), np.uint16)
    _measure_pulls(planes.values, pulls)
    smoothed = np.empty_like(scores)
    _sweep(scores.view(np.uint16), pulls, smoothed.view(np.uint16))
    return smoothed


@inlined
def _step(planes: Array, plane: int, row: int, column: int, axis: int) -> Vector:
    here = load(planes, (plane, BORDER + row, BORDER + column), 16)
    before = load(planes, (plane, BORDER + row - axis, BORDER + column - (1 - axis)), 16)
    return cast(max(here, before) - min(here, before), np.float32)


@kernel
def _measure_pulls(planes: Array, pulls: Array) -> None:
    """Between each cell and the one to its left, and the one above it, in 65536ths."""
    for axis in _ACROSS, _DOWN:
        for row in range(pulls.shape[1]):
            for column in range(0, pulls.shape[2], 16):
                tint = _step(planes, REDNESS, row, column, axis)
                tint += _step(planes, BLUENESS, row, column, axis)
                difference = _step(planes, BRIGHTNESS, row, column, axis) + tint * 0.5
                pull = exp(difference * -FALL_OFF) * (STRONGEST_PULL * 65536)
                store(pulls, (axis, row, column), cast(pull, np.uint16))


@inlined
def _read(scores: Array, row: int, column: int, lane: int) -> Vector:
    return load(scores, (row, column, lane), LANES) + _SIGN


@inlined
def _towards(own: Vector, goal: Vector, pull: int) -> Vector:
    return own - fraction(own, pull) + fraction(goal, pull)


@kernel
def _sweep(scores: Array, pulls: Array, smoothed: Array) -> None:
    """The downward sweep rides along with the leftward one, which has to wait for each cell."""
    rows, columns, lanes = scores.shape
    line = np.empty((columns, LANES), np.uint16)
    for lane in range(0, lanes, LANES):
        for row in range(rows):
            last = _read(scores, row, 0, lane)
            for column in range(columns):
                own = _read(scores, row, column, lane)
                last = _towards(own, last, pulls[_ACROSS, row, column])
                store(line, (column, 0), last)
            pull = pulls[_ACROSS, row, 0]  # any will do: the last cell is pulled towards itself
            for column in range(columns - 1, -1, -1):
                last = _towards(load(line, (column, 0), LANES), last, pull)
                pull = pulls[_ACROSS, row, column]
                above = _read(smoothed, row - 1, column, lane) if row else last
                pulled = _towards(last, above, pulls[_DOWN, row, column])
                store(smoothed, (row, column, lane), pulled + _SIGN)
        for row in range(rows - 1, 0, -1):
            for column in range(columns):
                own = _read(smoothed, row - 1, column, lane)
                below = _read(smoothed, row, column, lane)
                pulled = _towards(own, below, pulls[_DOWN, row, column])
                store(smoothed, (row - 1, column, lane), pulled + _SIGN)
