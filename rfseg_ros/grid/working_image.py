"""A frame of any size, resampled to a model's working size."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from rfseg_ros.arrays import CACHE_LINE, Array, aligned_zeros, check_frame_size, round_up
from rfseg_ros.errors import InputError
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import (
    Vector,
    average,
    cast,
    deinterleave,
    halve,
    load,
    prefetch,
    reinterpret,
    store,
)

CELL = 4  # working pixels along the side of a cell
INTENSITY, RED, BLUE = range(3)
PYRAMID_LEVELS = COARSE, NORMAL, FINE = -1, 0, 1


class Grid(NamedTuple):
    """A size in cells."""

    rows: int
    columns: int

    @property
    def working_size(self) -> tuple[int, int]:
        """Width and height in working pixels."""
        return self.columns * CELL, self.rows * CELL

    def at_level(self, pyramid_level: int) -> "Grid":
        """With 2 to the power of `pyramid_level` times as many cells a side."""
        return Grid(*(int(side * 2**pyramid_level) for side in self))


class Window(NamedTuple):
    """The cells of a frame's `whole` grid that are labelled together."""

    whole: Grid
    rows: range
    columns: range
    core: tuple[range, range]  # the rows and columns whose labels are taken from this window

    @classmethod
    def all_of(cls, whole: Grid) -> "Window":
        rows, columns = map(range, whole)
        return cls(whole, rows, columns, (rows, columns))

    @property
    def grid(self) -> Grid:
        return Grid(len(self.rows), len(self.columns))

    def crop(self, image: Array) -> Array:
        """Its part of an image of any size, with at least one pixel."""
        rows, columns = (
            slice(span.start * pixels // side, -(-span.stop * pixels // side))
            for span, pixels, side in zip(self[1:3], image.shape, self.whole, strict=False)
        )
        return image[rows, columns]


class WorkingImage:
    """Intensity, red and blue at the working size.

    Each pixel is the mean of 2x2 samples of the frame: an exact copy or halving where sizes allow,
    and a cost that hardly grows with the frame. OpenCV's resize would wake its thread pool.

    `pixels` is uint8 [3, height + 2, width + 2 and more]: the image starts at (1, 1), inside a
    replicated border.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        width, height = grid.working_size
        self.pixels = aligned_zeros((3, height + 2, round_up(width, 64) + 64), np.uint8)
        self._layout: tuple[object, ...] = ()

    def fill(self, frame: Array, window: Window | None = None) -> None:
        """Resample a uint8 BGR frame, or only a `window` of it that has this grid.

        It is read in place even if it is a view of RGB, RGBA, BGRA or grey pixels in padded rows.
        """
        frame = readable(frame)
        row_step, pixel_step, channel_step = frame.strides
        if (layout := (frame.shape, frame.strides, window)) != self._layout:
            whole, down, across, _ = window or Window.all_of(self.grid)
            width, height = self.grid.working_size
            rows = _sample_positions(frame.shape[0], whole.rows, down, height + 2)
            columns = _sample_positions(
                frame.shape[1], whole.columns, across, round_up(width + 2, 16)
            )
            self._layout, self._rows = layout, row_step * rows
            left, right = pixel_step * (columns - columns.min())
            self._gaps, which = np.unique(right - left, return_inverse=True)
            self._columns = np.array([left, which], np.uint32)
            self._span = range(columns.min(), columns.max() + 1)
        order = {1: (0, 1, 2), -1: (2, 1, 0), 0: (0, 0, 0)}[channel_step]
        length = (len(self._span) - 1) * pixel_step + 2 * abs(channel_step) + 1
        if frame.flags.c_contiguous and frame.strides[1:] == (3, 1):  # `as_strided` is slow
            data = frame.ravel()[3 * self._span.start :]
            data.flags.writeable = False
        else:
            first = frame[:, self._span.start :, order.index(0) :]
            size = (len(frame) - 1) * row_step + length
            data = as_strided(first, (size,), (1,), writeable=False)
        _resample(data, length, self._rows, self._columns, self._gaps, order, self.pixels)

    def fill_from(self, other: "WorkingImage") -> None:
        """Resample a working image of twice or half the size."""
        (_halve if other.grid > self.grid else _double)(other.pixels, self.pixels)
        _replicate_border(self.pixels, *self.grid.working_size)


@inlined
def pixel_words(pixels: Array, channel: int, y: int, x: int) -> Vector:
    """32 of a working image's pixels as int16, so that they can be added and subtracted."""
    return cast(load(pixels, (channel, y, x), 32), np.int16)


def readable(frame: Array) -> Array:
    """The frame, checked, or a copy if it cannot be read in place."""
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise InputError(
            f"a frame must be uint8 BGR, height x width x 3, not {frame.dtype} {frame.shape}"
        )
    check_frame_size(frame.shape[1], frame.shape[0])
    row_step, pixel_step, channel_step = frame.strides
    if row_step < 0 or not 0 < pixel_step <= 4 or abs(channel_step) > 1:
        return frame.copy()
    return frame


def _sample_positions(source: int, cells: int, wanted: range, count: int) -> Array:
    """The two source pixels of `count` working pixels, from the border's on: int64 [2, count]."""
    scale = source / (cells * CELL)
    pixels = np.arange(-1, count - 1).clip(0, len(wanted) * CELL - 1) + wanted.start * CELL
    centres = (pixels + 0.5) * scale
    spread = max(scale, 1) / 4
    return np.array([centres - spread, centres + spread]).clip(0, source - 1).astype(np.int64)


@kernel
def _resample(
    data: Array,
    length: int,
    rows: Array,
    columns: Array,
    gaps: Array,
    order: tuple[int, ...],
    pixels: Array,
) -> None:
    """`rows` count bytes of `data`, and `order` names a pixel's blue, green and red bytes.

    `columns` hold the byte of each left sample, and which of the few `gaps` leads to the right one.
    Picking pixels is the slow part, so whole lines are averaged across each gap beforehand.
    """
    width, stride = columns.shape[1], (length + 3 + 63) // 64 * 64  # a pixel is moved as four bytes
    line, means = np.zeros(stride + gaps[-1], np.uint8), np.empty((len(gaps), stride), np.uint8)
    places = (columns[1] * stride + columns[0]).astype(np.uint32)
    samples, planes = np.empty((width, 4), np.uint8), np.empty((4, 16), np.uint8)
    overhang = gaps[-1] + 2 + CACHE_LINE  # a row may start anywhere within a cache line
    for y in range(rows.shape[1]):
        upper, lower = rows[0, y], rows[1, y]
        for x in range(0, length - 63, 64):
            store(line, x, average(load(data, upper + x, 64), load(data, lower + x, 64)))
        for x in range(length - length % 64, length):
            store(line, x, average(load(data, upper + x, 1), load(data, lower + x, 1)))
        for index, gap in enumerate(gaps):
            for x in range(0, stride, 64):
                store(means, (index, x), average(load(line, x, 64), load(line, x + gap, 64)))
        following = min(y + 1, rows.shape[1] - 1)
        next_upper, next_lower, fetched = rows[0, following], rows[1, following], 0
        for first in range(0, width, 16):
            # A new frame is in main memory: fetch the next rows while these are shuffled.
            while fetched < columns[0, np.uint64(first + 15)] + overhang:
                prefetch(data, next_upper + fetched)
                prefetch(data, next_lower + fetched)
                fetched += CACHE_LINE
            for x in range(first, first + 16):
                store(samples, (x, 0), load(means, places[np.uint64(x)], 4))
        for x in range(0, width, 16):
            parts = deinterleave(load(samples, (x, 0), 64))
            for byte in range(4):
                store(planes, (byte, 0), parts[byte])
            blue, green = load(planes, (order[0], 0), 16), load(planes, (order[1], 0), 16)
            red = load(planes, (order[2], 0), 16)
            # The weights add up to 256, so 16 bits hold the sum.
            weighted = cast(blue, np.uint16) * 29 + cast(green, np.uint16) * 150
            intensity = (weighted + cast(red, np.uint16) * 77 + 128) >> 8
            store(pixels, (INTENSITY, y, x), cast(intensity, np.uint8))
            store(pixels, (RED, y, x), red)
            store(pixels, (BLUE, y, x), blue)


@kernel
def _replicate_border(pixels: Array, width: int, height: int) -> None:
    for plane in pixels:
        for line in plane:
            line[0], line[width + 1] = line[1], line[width]
        for x in range(plane.shape[1]):
            plane[0, x], plane[height + 1, x] = plane[1, x], plane[height, x]


@kernel
def _halve(source: Array, target: Array) -> None:
    for channel in range(3):
        for y in range(1, len(target[0]) - 1):
            for x in range(0, source.shape[2] - 64, 64):
                upper = load(source, (channel, 2 * y - 1, x + 1), 64)
                lower = load(source, (channel, 2 * y, x + 1), 64)
                store(target, (channel, y, x // 2 + 1), halve(upper, lower))


@inlined
def _between_rows(source: Array, channel: int, near: int, far: int, x: int) -> Vector:
    nearer = cast(load(source, (channel, near, x), 32), np.uint16)
    return nearer * 3 + cast(load(source, (channel, far, x), 32), np.uint16)


@kernel
def _double(source: Array, target: Array) -> None:
    """Interpolate bilinearly. A 16-bit lane holds the two pixels that one turns into."""
    for channel in range(3):
        for y in range(1, len(target[0]) - 1):
            near = (y + 1) // 2
            far = near - 1 if y % 2 else near + 1
            for x in range(0, target.shape[2] // 2 - 32, 32):
                centre = _between_rows(source, channel, near, far, x + 1) * 3 + 8
                left = (centre + _between_rows(source, channel, near, far, x)) >> 4
                right = (centre + _between_rows(source, channel, near, far, x + 2)) >> 4
                store(target, (channel, y, 2 * x + 1), reinterpret(left + (right << 8), np.uint8))
