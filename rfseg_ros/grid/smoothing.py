"""Sharing scores between neighbours, by either of two rules."""

import numpy as np

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.grid.feature_maps import BLUENESS, BORDER, BRIGHTNESS, REDNESS, FeatureMaps
from rfseg_ros.grid.scores import LANES
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, exp, fraction, load, rint, store

STRONGEST_WEIGHT = 0.97
FALL_OFF = 0.05  # of the weight's logarithm, for each step of difference in brightness
# For propagated scores, which earlier frames have smoothed, and for narrow roads seen from above.
GENTLE_FALL_OFF = 0.08
_ACROSS, _DOWN = 0, 1
_SIGN = 0x8000  # adding this turns signed scores into unsigned ones in the same order, and back


def smooth_to_edges(scores: Array, maps: FeatureMaps, gently: bool = False) -> Array:
    """The "edges" rule: a smoothed copy of int16 scores [rows, columns, lanes] on the maps' grid.

    Four passes cross the grid: right, left, down and up. In each, a cell's scores move towards
    those of the cell before it, the farther the more alike the two look. So evidence travels across
    a whole road, while a pole keeps its own.
    """
    rows, columns = maps.grid
    weights = np.empty((2, rows, round_up(columns, 16)), np.uint16)
    fall_off = GENTLE_FALL_OFF if gently or maps.is_local else FALL_OFF
    _measure_weights(maps.values, fall_off, weights)
    smoothed = np.empty_like(scores)
    _filter(scores.view(np.uint16), weights, smoothed.view(np.uint16))
    return smoothed


@inlined
def _step(maps: Array, map_index: int, row: int, column: int, axis: int) -> Vector:
    here = load(maps, (map_index, BORDER + row, BORDER + column), 16)
    before = load(maps, (map_index, BORDER + row - axis, BORDER + column - (1 - axis)), 16)
    return cast(max(here, before) - min(here, before), np.float32)


@kernel
def _measure_weights(maps: Array, fall_off: float, weights: Array) -> None:
    """Between each cell and the one to its left, and the one above it, in 65536ths."""
    for axis in _ACROSS, _DOWN:
        for row in range(weights.shape[1]):
            for column in range(0, weights.shape[2], 16):
                tint = _step(maps, REDNESS, row, column, axis)
                tint += _step(maps, BLUENESS, row, column, axis)
                difference = _step(maps, BRIGHTNESS, row, column, axis) + tint * 0.5
                weight = exp(difference * -fall_off) * (STRONGEST_WEIGHT * 65536)
                store(weights, (axis, row, column), cast(weight, np.uint16))


@inlined
def _read(scores: Array, row: int, column: int, lane: int) -> Vector:
    return load(scores, (row, column, lane), LANES) + _SIGN


@inlined
def _weight(weights: Array, axis: int, row: int, column: int) -> int:
    return int(weights[np.uint32(axis), np.uint32(row), np.uint32(column)])


@inlined
def _towards(own: Vector, goal: Vector, weight: int) -> Vector:
    return own - fraction(own, weight) + fraction(goal, weight)


@kernel
def _filter(scores: Array, weights: Array, smoothed: Array) -> None:
    """A pass across has to wait for each cell, so two rows go at once, with the downward pass."""
    rows, columns, lanes = scores.shape
    lines = np.empty((columns, 2, LANES), np.uint16)
    for lane in range(0, lanes, LANES):
        for row in range(0, rows, 2):
            below = min(row + 1, rows - 1)
            upper, lower = _read(scores, row, 0, lane), _read(scores, below, 0, lane)
            for column in range(columns):
                own = _read(scores, row, column, lane), _read(scores, below, column, lane)
                upper = _towards(own[0], upper, _weight(weights, _ACROSS, row, column))
                lower = _towards(own[1], lower, _weight(weights, _ACROSS, below, column))
                store(lines, (column, 0, 0), upper)
                store(lines, (column, 1, 0), lower)
            for column in range(columns - 1, -1, -1):
                after = min(column + 1, columns - 1)  # the last cell is mixed with itself
                own = load(lines, (column, 0, 0), LANES), load(lines, (column, 1, 0), LANES)
                upper = _towards(own[0], upper, _weight(weights, _ACROSS, row, after))
                lower = _towards(own[1], lower, _weight(weights, _ACROSS, below, after))
                above = _read(smoothed, row - 1, column, lane) if row else upper
                first = _towards(upper, above, _weight(weights, _DOWN, row, column))
                second = _towards(lower, first, _weight(weights, _DOWN, below, column))
                store(smoothed, (below, column, lane), second + _SIGN)
                store(smoothed, (row, column, lane), first + _SIGN)
        for row in range(rows - 1, 0, -1):
            for column in range(columns):
                own = _read(smoothed, row - 1, column, lane)
                below = _read(smoothed, row, column, lane)
                filtered = _towards(own, below, _weight(weights, _DOWN, row, column))
                store(smoothed, (row - 1, column, lane), filtered + _SIGN)


@kernel
def average_neighbours(scores: Array, centres: Array) -> Array:
    """The "neighbours" rule: all cells of a superpixel get the mean of its centre's scores and
    those of each superpixel that shares an edge with it."""
    rows, columns, lanes = scores.shape
    # Two rectangles touch along one stretch, so each pair is listed where that stretch starts.
    pairs, count = np.empty((2 * centres.size + 1, 2), np.uint32), 0
    for down in range(2):
        for row in range(down, rows):
            for column in range(1 - down, columns):
                own = centres[row, column]
                other = centres[row - down, column - (1 - down)]
                y, x = max(row - (1 - down), 0), max(column - down, 0)
                goes_on = (centres[y, x] == own) & (centres[y - down, x - (1 - down)] == other)
                pairs[count, 0], pairs[count, 1] = own, other
                count += (own != other) & ((y + x == row + column) | ~goes_on)
    sums, sizes = scores.ravel().astype(np.float32), np.ones(centres.size, np.float32)
    for pair in range(count):
        for side in range(2):
            own, other = pairs[pair, side], pairs[pair, 1 - side]
            sizes[own] += 1
            for lane in range(0, lanes, LANES):
                theirs = cast(load(scores, other * lanes + lane, LANES), np.float32)
                store(sums, own * lanes + lane, load(sums, own * lanes + lane, LANES) + theirs)
    smoothed = np.empty_like(scores)
    for cell, centre in enumerate(centres.ravel()):
        for lane in range(0, lanes, LANES):
            mean = rint(load(sums, centre * lanes + lane, LANES) / sizes[centre])
            store(smoothed, cell * lanes + lane, cast(mean, np.int16))
    return smoothed
