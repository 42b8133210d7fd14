"""Sharing scores between neighbours, by either of two rules."""

import numpy as np

from rfseg_ros.forests.planes import BLUENESS, BORDER, BRIGHTNESS, REDNESS, Planes
from rfseg_ros.forests.scores import LANES
from rfseg_ros.kernels.arrays import Array, round_up
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, exp, fraction, load, rint, store

STRONGEST_PULL = 0.97
FALL_OFF = 0.05  # of the pull's logarithm, for each step of difference in brightness
_ACROSS, _DOWN = 0, 1
_SIGN = 0x8000  # adding this turns signed scores into unsigned ones in the same order, and back


def smooth(scores: Array, planes: Planes) -> Array:
    """The "edges" rule: a smoothed copy of int16 scores [rows, columns, lanes] on the planes' grid.

    Four sweeps cross the grid: right, left, down and up. In each, a cell's scores move towards
    those of the cell before it, the farther the more alike the two look. So evidence travels across
    a whole road, while a pole keeps its own.
    """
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


@kernel
def average_neighbours(scores: Array, owners: Array) -> Array:
    """The "neighbours" rule: all cells of a superpixel get the mean of its centre's scores and
    those of each superpixel that shares an edge with it."""
    rows, columns, lanes = scores.shape
    # Two rectangles touch along one stretch, so each pair is listed where that stretch starts.
    pairs, count = np.empty((2 * owners.size + 1, 2), np.uint32), 0
    for down in range(2):
        for row in range(down, rows):
            for column in range(1 - down, columns):
                own, other = owners[row, column], owners[row - down, column - (1 - down)]
                y, x = max(row - (1 - down), 0), max(column - down, 0)
                goes_on = (owners[y, x] == own) & (owners[y - down, x - (1 - down)] == other)
                pairs[count, 0], pairs[count, 1] = own, other
                count += (own != other) & ((y + x == row + column) | ~goes_on)
    sums, sizes = scores.ravel().astype(np.float32), np.ones(owners.size, np.float32)
    for pair in range(count):
        for side in range(2):
            own, other = pairs[pair, side], pairs[pair, 1 - side]
            sizes[own] += 1
            for lane in range(0, lanes, LANES):
                theirs = cast(load(scores, other * lanes + lane, LANES), np.float32)
                store(sums, own * lanes + lane, load(sums, own * lanes + lane, LANES) + theirs)
    smoothed = np.empty_like(scores)
    for cell, owner in enumerate(owners.ravel()):
        for lane in range(0, lanes, LANES):
            mean = rint(load(sums, owner * lanes + lane, LANES) / sizes[owner])
            store(smoothed, cell * lanes + lane, cast(mean, np.int16))
    return smoothed
