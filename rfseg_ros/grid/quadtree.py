"""Quadtree superpixels: square blocks of cells with even intensity."""

from functools import cache
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.grid.working_image import CELL, INTENSITY, Grid
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, reinterpret, splat, store


class Superpixels(NamedTuple):
    """Three arrays [rows, columns]. A superpixel is classified at its centre cell."""

    centres: Array  # uint32: the flat index of the centre of the cell's superpixel
    sides: Array  # uint8: at a centre, the superpixel's side in cells; elsewhere 0
    means: Array  # float32: at a centre, the superpixel's mean intensity


def find_superpixels(
    pixels: Array, grid: Grid, largest: int, max_variance: float, smallest: int = 1
) -> Superpixels:
    """Split blocks of `largest` cells a side, a power of two, while their variance is too high.

    `pixels` are a working image's. Blocks are cut off at the grid's right and bottom edges. One of
    at most `smallest` cells a side is never split.
    """
    # One level for each block side: the sums of intensity and of its square.
    moments = np.empty((largest.bit_length(), 2, grid.rows, round_up(grid.columns, 16)), np.uint32)
    _sum_cells(pixels, moments[0])
    _sum_blocks(moments, *grid)
    superpixels = Superpixels(*(np.empty(grid, kind) for kind in (np.uint32, np.uint8, np.float32)))
    _split(moments, float(max_variance), smallest, *superpixels)
    return superpixels


@cache
def single_cells(grid: Grid) -> Superpixels:
    """Each cell as a superpixel of its own. The means are not measured."""
    centres = np.arange(grid.rows * grid.columns, dtype=np.uint32).reshape(grid)
    return Superpixels(centres, np.ones(grid, np.uint8), np.zeros(grid, np.float32))


def measure_cells(pixels: Array, grid: Grid) -> Superpixels:
    """The `single_cells` with their means."""
    moments = np.empty((2, grid.rows, round_up(grid.columns, 16)), np.uint32)
    _sum_cells(pixels, moments)
    means = moments[0, :, : grid.columns].astype(np.float32) / np.float32(CELL**2)
    return single_cells(grid)._replace(means=means)


def centre_pixels(centres: Array, sides: Array, grid: Grid) -> tuple[Array, Array]:
    """The working pixels, as rows and columns, in the middle of the superpixels at flat indices."""
    rows, columns = np.divmod(centres, grid.columns)
    inwards = (sides == 1) * (CELL // 2)  # a larger block's middle is its centre cell's corner
    return rows * CELL + inwards, columns * CELL + inwards


@kernel
def _sum_cells(pixels: Array, moments: Array) -> None:
    for row in range(moments.shape[1]):
        for column in range(0, moments.shape[2], 16):
            total = squares = splat(np.uint32(0), 16)
            for y in range(row * CELL, (row + 1) * CELL):
                line = load(pixels, (INTENSITY, y + 1, column * CELL + 1), 64)
                for x in range(CELL):
                    intensity = (reinterpret(line, np.uint32) >> 8 * x) & 255
                    total += intensity
                    squares += intensity * intensity
            store(moments, (0, row, column), total)
            store(moments, (1, row, column), squares)


@kernel
def _sum_blocks(moments: Array, rows: int, columns: int) -> None:
    for level in range(1, len(moments)):
        for power in range(2):
            finer, coarser = moments[level - 1, power], moments[level, power]
            finer[:rows, columns : columns + columns % 2] = 0
            for row in range(0, rows, 2):
                for column in range(0, columns, 16):
                    both = load(finer, (row, column), 16)
                    if row + 1 < rows:
                        both += load(finer, (row + 1, column), 16)
                    pairs = reinterpret(both, np.uint64)
                    store(coarser, (row // 2, column // 2), cast(pairs + (pairs >> 32), np.uint32))
        rows, columns = (rows + 1) // 2, (columns + 1) // 2


@kernel
def _split(
    moments: Array,
    max_variance: float,
    smallest: int,
    centres: Array,
    sides: Array,
    means: Array,
) -> None:
    """Start from single cells, and let each even block that no larger one covers claim its own."""
    rows, columns = centres.shape
    for row in range(rows):
        for column in range(columns):
            centres[row, column] = row * columns + column
            sides[row, column] = 1
            means[row, column] = np.float32(moments[0, 0, row, column]) / np.float32(CELL**2)
    for level in range(len(moments) - 1, 0, -1):
        side = 1 << level
        for top in range(0, rows, side):
            height = min(side, rows - top)
            for left in range(0, columns, side):
                if sides[top, left] != 1:
                    continue
                width = min(side, columns - left)
                count = height * width * CELL**2
                total = float(moments[level, 0, top >> level, left >> level])
                squares = float(moments[level, 1, top >> level, left >> level])
                uneven = count * squares - total * total > max_variance * count * count
                if uneven and side > smallest:
                    continue
                centre_row, centre_column = top + height // 2, left + width // 2
                for row in range(top, top + height):
                    for column in range(left, left + width):
                        centres[row, column] = centre_row * columns + centre_column
                        sides[row, column] = 0
                sides[centre_row, centre_column] = side
                means[centre_row, centre_column] = total / count
