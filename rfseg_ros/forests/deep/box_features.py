"""Box features over integral images, which both papers' forests share."""

from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.forests.deep import channels as c
from rfseg_ros.grid.working_image import COARSE, NORMAL, Grid, WorkingImage
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import last_lane, load, running_sum, store

OPERATIONS = SINGLE, DIFFERENCE, SUM, ABSOLUTE_DIFFERENCE, DIAGONAL = range(5)
# A feature is laid out as a row of one cache line, which starts with eight corners.
_WEIGHT, OPERATION, FREE_COLUMN, COLUMNS = 8, 10, 11, 16
FEATURE_UNIT = 32  # a feature is a mean of bytes, or of two, in these fractions
FRACTION_BITS = 16  # that `weighted_sum` has beyond a feature's


class Window(NamedTuple):
    """What a method's boxes may cover."""

    pyramid_level: int  # of the integral images
    rows: int  # their pixels each way from the pixel that is classified
    columns: int
    dtype: type  # integral images wrap round, so this need only hold the sum of the largest box
    channels: tuple[int, ...]  # class maps aside


WINDOWS = {
    "quadtree": Window(COARSE, 40, 30, np.uint16, (*c.COLOURS, c.SOBEL_X, c.SOBEL_Y)),
    "context": Window(NORMAL, 25, 25, np.uint32, (*c.COLOURS, c.POSITION_X, c.POSITION_Y)),
}


class Features(NamedTuple):
    """An operation on the means of two boxes. DIAGONAL takes them as two opposite quadrants of a
    rectangle, and gives their means less those of the other two."""

    operations: Array  # uint8 [features]
    channels: Array  # uint16 [features, 2]
    boxes: Array  # int8 [features, 2, 4]: top, left, height, width


class Integrals:
    """`values` [channels, padded rows, padded columns]: each entry sums all above and left of it.

    The image is continued outwards by its edge pixels, as far as the window reaches.
    """

    def __init__(self, grid: Grid, method: str, lab: bool, class_maps: int) -> None:
        self.image, self._window, self._lab = WorkingImage(grid), WINDOWS[method], lab
        self.size = width, height = grid.at_level(self._window.pyramid_level).working_size
        self._channels = aligned_zeros((c.POSITION_X, height, round_up(width, 32)), np.uint8)
        shape = height + 2 * self._window.rows + 1, width + 2 * self._window.columns + 1
        self.values = aligned_zeros((c.FIRST_CLASS + class_maps, *shape), self._window.dtype)
        if c.POSITION_X in self._window.channels:
            self.integrate(c.POSITION_X, (np.arange(width) * 256 // width).astype(np.uint8)[None])
            self.integrate(
                c.POSITION_Y, (np.arange(height) * 256 // height).astype(np.uint8)[:, None]
            )

    def fill(self, frame: Array) -> None:
        """Take in a uint8 BGR frame."""
        self.image.fill(frame)
        self.compute()

    def compute(self) -> None:
        """From `image` as it stands."""
        c.measure_channels(self.image.pixels, self._lab, self._channels)
        for channel in self._window.channels:
            if channel < c.POSITION_X:
                self.integrate(channel, self._channels[channel, :, : self.size[0]])

    def integrate(self, channel: int, values: Array) -> None:
        """Set a channel to uint8 values of any size, stretched to the image's."""
        _integrate(values, self._window.rows, self._window.columns, self.values[channel])

    def places(self, rows: Array, columns: Array) -> Array:
        """uint32: what `weighted_sum` takes for the working pixels at these coordinates."""
        rows, columns = rows >> -self._window.pyramid_level, columns >> -self._window.pyramid_level
        return (rows * self.values.shape[2] + columns).astype(np.uint32).ravel()

    def lay_out(self, features: Features) -> Array:
        """uint32 [features, COLUMNS], for `weighted_sum`."""
        _, height, width = self.values.shape
        top, left, rows, columns = features.boxes.astype(np.int64).transpose(2, 0, 1)
        first = features.channels.astype(np.int64) * height + top + self._window.rows
        first = first * width + left + self._window.columns
        corners = np.dstack(
            [first, first + columns, first + rows * width, first + rows * width + columns]
        )
        weights = (FEATURE_UNIT << FRACTION_BITS) // (rows * columns)
        weights[:, 1] *= np.array([0, -1, 1, -1, 1])[features.operations]
        table = aligned_zeros((len(first), COLUMNS), np.int32)
        table[:, :_WEIGHT], table[:, _WEIGHT:OPERATION] = corners.reshape(-1, 8), weights
        table[:, OPERATION] = features.operations
        return table.view(np.uint32)


@inlined
def _box(values: Array, place: int, a: int, b: int, c: int, d: int) -> np.int64:
    total = values[place + a] - values[place + b] - values[place + c] + values[place + d]
    return np.int64(values.dtype.type(total))


@inlined
def cell(table: Array, row: int, column: Any) -> Any:
    """From a flattened table, where `row` is the index of the row's first column."""
    return table[np.uint64(row) + np.uint64(column)]


@inlined
def weighted_sum(values: Array, place: int, table: Array, row: int) -> np.int32:
    """A row of `lay_out` at one of `places`, on a flattened table and integral images.

    The caller subtracts `other_quadrants` for DIAGONAL, and drops the sign for ABSOLUTE_DIFFERENCE.
    A branch in here would make numba count references to the arrays, at three times the cost.
    """
    a, b, c, d = cell(table, row, 0), cell(table, row, 1), cell(table, row, 2), cell(table, row, 3)
    first = _box(values, place, a, b, c, d) * cell(table, row, _WEIGHT)
    a, b, c, d = cell(table, row, 4), cell(table, row, 5), cell(table, row, 6), cell(table, row, 7)
    return np.int32(first + _box(values, place, a, b, c, d) * cell(table, row, _WEIGHT + 1))


@inlined
def other_quadrants(values: Array, place: int, table: Array, row: int) -> Any:
    top, left, centre = cell(table, row, 1), cell(table, row, 2), cell(table, row, 3)
    right, bottom = cell(table, row, 5), cell(table, row, 6)
    upper = _box(values, place, top, top + right - centre, centre, right)
    lower = _box(values, place, left, centre, left + bottom - centre, bottom)
    return (upper + lower) * cell(table, row, _WEIGHT) >> FRACTION_BITS << FRACTION_BITS


@kernel
def _integrate(values: Array, above: int, beside: int, integral: Array) -> None:
    height, width = len(integral) - 2 * above - 1, integral.shape[1] - 2 * beside - 1
    sources = np.empty(integral.shape[1] - 1, np.uint32)
    for x in range(len(sources)):
        sources[x] = min(max(x - beside, 0), width - 1) * values.shape[1] // width
    line, summed = np.zeros(integral.shape[1] + 32, integral.dtype), -1
    for y in range(len(integral) - 1):
        row = min(max(y - above, 0), height - 1) * len(values) // height
        if row != summed:
            summed, source, stretched = row, values[row], line[1:]
            if len(source) == width:  # a plain copy is several times quicker
                stretched[:beside], stretched[beside + width :] = source[0], source[-1]
                inside = stretched[beside:]
                for x in range(width):
                    inside[x] = source[x]
            else:
                for x in range(len(sources)):
                    stretched[x] = source[sources[x]]
            before = load(line, 0, 32) * 0
            for x in range(0, integral.shape[1], 32):
                sums = running_sum(load(line, x, 32))
                store(line, x, sums + before)
                before += last_lane(sums)
        upper, lower = integral[y], integral[y + 1]
        for x in range(len(lower)):
            lower[x] = upper[x] + line[x]
