"""Box features over integral images, which both papers' forests share."""

from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.forests import box_channels as c
from rfseg_ros.forests.working_image import Grid, WorkingImage
from rfseg_ros.kernels.arrays import Array, aligned_zeros, round_up
from rfseg_ros.kernels.compiler import inlined, kernel

OPERATIONS = SINGLE, DIFFERENCE, SUM, ABSOLUTE_DIFFERENCE, DIAGONAL = range(5)
# A feature is laid out as a row of one cache line, which starts with eight corners.
_WEIGHT, _OTHER_SIGN, IS_DIAGONAL, FREE_COLUMN, _COLUMNS = 8, 10, 11, 12, 16
FEATURE_UNIT = 32  # a feature is a mean of bytes, or of two, in these fractions


class Window(NamedTuple):
    """What a method's boxes may cover."""

    rows: int  # working pixels each way from the pixel that is classified
    columns: int
    dtype: type  # integral images wrap round, so this need only hold the sum of the largest box
    channels: tuple[int, ...]  # class maps aside


WINDOWS = {
    "quadtree": Window(80, 60, np.uint16, (*c.COLOURS, c.SOBEL_X, c.SOBEL_Y)),
    "context": Window(25, 25, np.uint32, (*c.COLOURS, c.POSITION_X, c.POSITION_Y)),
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
        self._width, self._height = width, height = grid.working_size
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
        c.measure_channels(self.image.pixels, self._lab, self._channels)
        for channel in self._window.channels:
            if channel < c.POSITION_X:
                self.integrate(channel, self._channels[channel, :, : self._width])

    def integrate(self, channel: int, values: Array) -> None:
        """Set a channel to uint8 values of any size, stretched to the image's."""
        _integrate(values, self._window.rows, self._window.columns, self.values[channel])

    def places(self, rows: Array, columns: Array) -> Array:
        """uint32: what `feature` takes for the pixels at these coordinates."""
        return (rows * self.values.shape[2] + columns).astype(np.uint32).ravel()

    def lay_out(self, features: Features) -> Array:
        """uint32 [features, columns], for `feature`."""
        _, height, width = self.values.shape
        top, left, rows, columns = features.boxes.astype(np.int64).transpose(2, 0, 1)
        first = features.channels.astype(np.int64) * height + top + self._window.rows
        first = first * width + left + self._window.columns
        corners = np.dstack(
            [first, first + columns, first + rows * width, first + rows * width + columns]
        )
        weights = (FEATURE_UNIT << 16) // (rows * columns)
        weights[:, 1] *= np.array([0, -1, 1, -1, 1])[features.operations]
        table = aligned_zeros((len(first), _COLUMNS), np.int32)
        table[:, :_WEIGHT], table[:, _WEIGHT:_OTHER_SIGN] = corners.reshape(-1, 8), weights
        table[:, _OTHER_SIGN] = np.where(features.operations == ABSOLUTE_DIFFERENCE, -1, 1)
        table[:, IS_DIAGONAL] = features.operations == DIAGONAL
        return table.view(np.uint32)


@inlined
def _box(values: Array, place: int, a: int, b: int, c: int, d: int) -> np.int64:
    total = values[place + a] - values[place + b] - values[place + c] + values[place + d]
    return np.int64(values.dtype.type(total))


@inlined
def feature(values: Array, place: int, table: Array, row: int) -> Any:
    """A row of `lay_out` at one of `places`, on flattened integral images.

    For a row with IS_DIAGONAL, subtract `other_quadrants`. A branch in here would make numba count
    references to the arrays, which takes three times as long as the feature.
    """
    first = _box(values, place, table[row, 0], table[row, 1], table[row, 2], table[row, 3])
    second = _box(values, place, table[row, 4], table[row, 5], table[row, 6], table[row, 7])
    value = (
        first * np.int32(table[row, _WEIGHT]) + second * np.int32(table[row, _WEIGHT + 1])
    ) >> 16
    return max(value, value * np.int32(table[row, _OTHER_SIGN]))


@inlined
def other_quadrants(values: Array, place: int, table: Array, row: int) -> Any:
    top, left, centre = table[row, 1], table[row, 2], table[row, 3]
    right, bottom = table[row, 5], table[row, 6]
    upper = _box(values, place, top, top + right - centre, centre, right)
    lower = _box(values, place, left, centre, left + bottom - centre, bottom)
    return (upper + lower) * np.int32(table[row, _WEIGHT]) >> 16


@kernel
def _integrate(values: Array, above: int, beside: int, integral: Array) -> None:
    height, width = len(integral) - 2 * above - 1, integral.shape[1] - 2 * beside - 1
    sources = np.empty(integral.shape[1] - 1, np.uint32)
    for x in range(len(sources)):
        sources[x] = min(max(x - beside, 0), width - 1) * values.shape[1] // width
    sums, summed = np.zeros(integral.shape[1], integral.dtype), -1
    for y in range(len(integral) - 1):
        row = min(max(y - above, 0), height - 1) * len(values) // height
        if row != summed:
            summed, total, line = row, 0, values[row]
            for x in range(len(sources)):
                total += line[sources[x]]
                sums[x + 1] = total
        upper, lower = integral[y], integral[y + 1]
        for x in range(len(sums)):
            lower[x] = upper[x] + sums[x]
