"""The brightness and texture of a working image's tiles, which are squares of 4x4 cells."""

from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.grid.working_image import BLUE, CELL, INTENSITY, RED, Grid
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, load, reinterpret, splat, store

TILE = 4  # cells along the side of a tile
_SIDE = TILE * CELL
MEASURES = MEAN, DETAIL, VERTICAL = range(3)
_DARKEST = 8  # grey levels that are added before colours are divided, as black has none
_LANES = 32  # cells in one vector


class Summary(NamedTuple):
    """Of some tiles, in grey levels."""

    statistics: Array  # float32, as `low_texture.STATISTICS` names them
    least_detail: float  # the 5th percentile
    contrast: float  # the standard deviation of their intensities
    contrast_in_rows: float  # the same, without the differences between rows


class Tiles:
    """Cells that do not fill a tile, at the top and at the right, are left out.

    `values` is float32 [measures, rows, columns and more], in grey levels. Each is a mean over the
    tile's cells: of their intensity, of its absolute Laplacian, and of its absolute difference
    from the cell above.
    """

    def __init__(self, grid: Grid) -> None:
        self.rows, self.columns = grid.rows // TILE, grid.columns // TILE
        width = round_up(self.columns * TILE, _LANES)
        self._cells = aligned_zeros((self.rows * TILE, width + 2 * _LANES), np.int16)
        self.values = aligned_zeros((len(MEASURES), self.rows, width // TILE), np.float32)

    def fill(self, pixels: Array) -> None:
        """`pixels` are a working image's."""
        _measure(pixels, self.columns * TILE, self._cells, self.values)

    def summarise(self, pixels: Array, chosen: Array) -> Summary:
        """Of the tiles that are set in bool [rows, columns]."""
        return Summary(*_summarise(pixels, self.values, chosen))

    def colours(self, pixels: Array) -> Array:
        """[3, rows, columns]: each `tile_colour`."""
        top = (pixels.shape[1] - 2) % _SIDE
        middles = pixels[:, top + _SIDE // 2 :: _SIDE, _SIDE // 2 :: _SIDE]
        return middles[:, : self.rows, : self.columns]


@inlined
def tile_colour(pixels: Array, channel: int, row: int, column: int) -> Any:
    """That of its middle pixel."""
    top = (pixels.shape[1] - 2) % _SIDE
    return np.int32(pixels[channel, top + row * _SIDE + _SIDE // 2, column * _SIDE + _SIDE // 2])


@inlined
def _sum_cells(pixels: Array, columns: int, cells: Array) -> None:
    """The sums start at column `_LANES` of `cells`, between copies of the outermost ones."""
    top = (pixels.shape[1] - 2) % _SIDE
    for row in range(len(cells)):
        for column in range(0, columns, 16):
            total = splat(np.uint16(0), 32)
            for y in range(row * CELL, (row + 1) * CELL):
                line = load(pixels, (INTENSITY, top + y + 1, column * CELL + 1), 64)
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
def _summarise(pixels: Array, values: Array, chosen: Array) -> tuple[Any, ...]:
    histogram = np.zeros(256, np.int32)  # of detail, in quarters of a grey level
    count, red, blue = 0, 0, 0
    total = squares = squares_of_rows = details = 0.0
    for row in range(chosen.shape[0]):
        count_before, total_before = count, total
        for column in range(chosen.shape[1]):
            if chosen[row, column]:
                mean, detail = values[MEAN, row, column], values[DETAIL, row, column]
                histogram[min(np.uint32(detail * 4), np.uint32(255))] += 1
                total = total + mean
                squares = squares + 1.0 * mean * mean
                details = details + detail
                red += tile_colour(pixels, RED, row, column)
                blue += tile_colour(pixels, BLUE, row, column)
                count += 1
        squares_of_rows += (total - total_before) ** 2 / max(count - count_before, 1)
    ranks, intensity = np.cumsum(histogram) * 20, total / count
    statistics = np.empty(6, np.float32)
    statistics[0], statistics[3] = intensity, details / count
    statistics[1] = (red / count + _DARKEST) / (intensity + _DARKEST)
    statistics[2] = (blue / count + _DARKEST) / (intensity + _DARKEST)
    statistics[4] = np.searchsorted(ranks, 19 * count + 1) / 4
    contrast = np.sqrt(max(squares / count - intensity**2, 0.0))
    contrast_in_rows = np.sqrt(max((squares - squares_of_rows) / count, 0.0))
    statistics[5] = min(contrast_in_rows / max(details / count, 1e-3), 1.0)
    return statistics, np.searchsorted(ranks, count) / 4, contrast, contrast_in_rows
