"""The brightness and texture of a working image's tiles, which are squares of 4x4 cells."""

from typing import Any

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.grid.low_texture import STATISTICS
from rfseg_ros.grid.working_image import BLUE, CELL, INTENSITY, RED, Grid
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, load, reinterpret, splat, store

TILE = 4  # cells along the side of a tile
_SIDE = TILE * CELL
MEASURES = MEAN, DETAIL, VERTICAL = range(3)
_LANES = 32  # cells in one vector


class Tiles:
    """Cells that do not fill a tile, at the right and at the bottom, are left out.

    `values` is float32 [measures, rows, columns and more], in grey levels. Each is a mean over the
    tile's cells: of their intensity, of its absolute Laplacian, and of its absolute difference
    from the cell above.
    """

    def __init__(self, grid: Grid) -> None:
        self.rows, self.columns = grid.rows // TILE, grid.columns // TILE
        width = round_up(self.columns * TILE, _LANES)
        self._cells = aligned_zeros((self.rows * TILE, width + 2 * _LANES), np.int16)
        self.values = aligned_zeros((len(MEASURES), self.rows, width // TILE), np.float32)

    def fill(self, pixels: Array) -> Array:
        """Measure a working image's pixels, and return the frame's float32 `STATISTICS`."""
        _measure(pixels, self.columns * TILE, self._cells, self.values)
        return _summarise(pixels, self.values, self.columns)

    def colours(self, pixels: Array) -> Array:
        """[3, rows, columns]: each `tile_colour`."""
        middles = pixels[:, _SIDE // 2 :: _SIDE, _SIDE // 2 :: _SIDE]
        return middles[:, : self.rows, : self.columns]


@inlined
def tile_colour(pixels: Array, channel: int, row: int, column: int) -> Any:
    """That of its middle pixel."""
    return np.int32(pixels[channel, row * _SIDE + _SIDE // 2, column * _SIDE + _SIDE // 2])


@inlined
def _sum_cells(pixels: Array, columns: int, cells: Array) -> None:
    """The sums start at column `_LANES` of `cells`, between copies of the outermost ones."""
    for row in range(len(cells)):
        for column in range(0, columns, 16):
            total = splat(np.uint16(0), 32)
            for y in range(row * CELL, (row + 1) * CELL):
                line = load(pixels, (INTENSITY, y + 1, column * CELL + 1), 64)
                pairs = reinterpret(line, np.uint16)
                total += (pairs & 255) + (pairs >> 8)
            halves = reinterpret(total, np.uint32)
            store(cells, (row, _LANES + column), cast(halves + (halves >> 16), np.int16))
        cells[row, _LANES - 1] = cells[row, _LANES]
        cells[row, _LANES + columns] = cells[row, _LANES + columns - 1]


@inlined
def _tile_means(column_sums: Vector) -> Vector:
    pairs = reinterpret(column_sums, np.uint32)
    halves = reinterpret((pairs & 0xFFFF) + (pairs >> 16), np.uint64)
    return cast(cast(halves + (halves >> 32), np.int32), np.float32) * (1 / _SIDE**2)


@kernel
def _measure(pixels: Array, columns: int, cells: Array, values: Array) -> None:
    _sum_cells(pixels, columns, cells)
    last = len(cells) - 1
    for top in range(0, len(cells), TILE):
        for column in range(0, columns, _LANES):
            at = _LANES + column
            total = detail = vertical = splat(np.int16(0), _LANES)  # they are read as unsigned
            for row in range(top, top + TILE):
                centre = load(cells, (row, at), _LANES)
                above = load(cells, (max(row - 1, 0), at), _LANES)
                below = load(cells, (min(row + 1, last), at), _LANES)
                beside = load(cells, (row, at - 1), _LANES) + load(cells, (row, at + 1), _LANES)
                total += centre
                detail += abs(above + below + beside - centre * 4)
                vertical += abs(centre - above)
            store(values, (MEAN, top // TILE, column // TILE), _tile_means(total))
            store(values, (DETAIL, top // TILE, column // TILE), _tile_means(detail))
            store(values, (VERTICAL, top // TILE, column // TILE), _tile_means(vertical))


@kernel
def _summarise(pixels: Array, values: Array, columns: int) -> Array:
    histogram = np.zeros(256, np.int32)  # of detail, in quarters of a grey level
    count, total, squares, details, red, blue = values.shape[1] * columns, 0.0, 0.0, 0.0, 0, 0
    for row in range(values.shape[1]):
        for column in range(columns):
            mean, detail = values[MEAN, row, column], values[DETAIL, row, column]
            histogram[min(np.uint32(detail * 4), np.uint32(255))] += 1
            total, squares, details = total + mean, squares + 1.0 * mean * mean, details + detail
            red += tile_colour(pixels, RED, row, column)
            blue += tile_colour(pixels, BLUE, row, column)
    quarters, sharper = 255, histogram[255]
    while 20 * sharper < count:
        quarters -= 1
        sharper += histogram[quarters]
    statistics = np.empty(len(STATISTICS), np.float32)
    statistics[0], statistics[1], statistics[2] = total / count, red / count, blue / count
    statistics[3], statistics[4] = details / count, quarters / 4
    statistics[5] = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    return statistics
