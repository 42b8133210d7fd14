"""The pixel work of augmentation, which OpenCV does in over twice the time.

A buffer is uint8 [height + 2, width + 8, 4]: blue, green, red and the label, with a margin of one
pixel, and spare columns up to a whole vector.
"""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, average, cast, load, reinterpret, select, sqrt, store
from rfseg_ros.labels import UNLABELED

_SPAN = 8  # pixels in one vector; every working width is a multiple
_BYTES = 4 * _SPAN
_STEPS = np.arange(_SPAN, dtype=np.float32)


def blank_buffer(width: int, height: int) -> Array:
    return np.zeros((height + 2, width + _SPAN, 4), np.uint8)


def labels_of(buffer: Array) -> Array:
    return buffer[1:-1, 1 : 1 - _SPAN, 3]


@inlined
def _reflect(places: Vector, last: int) -> Vector:
    return min(abs(abs(abs(places) - last) - last), last)


@inlined
def _byte(words: Vector, index: int) -> Vector:
    return cast(cast((words >> 8 * index) & 255, np.int32), np.float32)


@inlined
def _as_byte(values: Vector, index: int) -> Vector:
    return cast(min(max(values + 0.5, 0), 255), np.uint32) << 8 * index


@kernel
def warp(image: Array, labels: Array, matrix: Array, taken: Array, buffer: Array) -> None:
    """Draw the pixels whose label is `taken` [256], from the places that `matrix` [2, 3] gives.

    Colours are interpolated bilinearly. Beyond its edges the image is mirrored, and unlabeled.
    """
    (height, width), columns = labels.shape, buffer.shape[1]
    corners, nearest = np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    shares = np.empty((2, columns), np.float32)
    drawn, wanted = np.empty(columns, np.uint32), np.empty(columns, np.uint8)
    pairs, flat_labels = np.empty((2, columns, 8), np.uint8), labels.ravel()
    for y in range(len(buffer)):
        for x in range(0, columns, _SPAN):
            steps = load(_STEPS, 0, _SPAN) + (x - 1)
            xs = steps * matrix[0, 0] + (matrix[0, 1] * (y - 1) + matrix[0, 2])
            ys = steps * matrix[1, 0] + (matrix[1, 1] * (y - 1) + matrix[1, 2])
            beyond = max(abs(xs * 2 - (width - 1)) - width, abs(ys * 2 - (height - 1)) - height)
            xs, ys = _reflect(xs, width - 1), _reflect(ys, height - 1)
            left, top = min(cast(xs, np.uint32), width - 2), min(cast(ys, np.uint32), height - 2)
            store(corners, x, (top * width + left) * 3)
            store(nearest, x, cast(ys + 0.5, np.uint32) * width + cast(xs + 0.5, np.uint32))
            store(shares, (0, x), xs - cast(left, np.float32))
            store(shares, (1, x), ys - cast(top, np.float32))
            store(drawn, x, select(beyond > 0, UNLABELED, left * 0))
        for x in range(np.uint32(columns)):
            # Two pixels move as eight bytes. The spare ones are on the side that has more image.
            store(pairs, (0, x, 0), load(image, corners[x], 8))
            store(pairs, (1, x, 0), load(image, corners[x] + 3 * width - 2, 8))
            drawn[x] = label = drawn[x] | flat_labels[nearest[x]]
            wanted[x] = taken[label]
        for x in range(0, columns, _SPAN):
            upper = reinterpret(load(pairs, (0, x, 0), 64), np.uint64)
            lower = reinterpret(load(pairs, (1, x, 0), 64), np.uint64) >> 16
            across, down = load(shares, (0, x), _SPAN), load(shares, (1, x), _SPAN)
            above = _between(cast(upper, np.uint32), cast(upper >> 24, np.uint32), across)
            below = _between(cast(lower, np.uint32), cast(lower >> 24, np.uint32), across)
            words = (_between(above, below, down) & 0xFFFFFF) + (load(drawn, x, _SPAN) << 24)
            old = reinterpret(load(buffer, (y, x, 0), _BYTES), np.uint32)
            words = select(load(wanted, x, _SPAN) > 0, words, old)
            store(buffer, (y, x, 0), reinterpret(words, np.uint8))


@inlined
def _widen(words: Vector) -> Vector:
    return cast(reinterpret(words, np.uint8), np.int16)


@inlined
def _between(first: Vector, second: Vector, share: Vector) -> Vector:
    """Interpolate each byte of 32-bit pixels."""
    weights = _widen(cast(share * 128 + 0.5, np.uint32) * 0x01010101)
    change = ((_widen(second) - _widen(first)) * weights + 64) >> 7
    return reinterpret(cast(_widen(first) + change, np.uint8), np.uint32)


@inlined
def _blurred_row(buffer: Array, y: int, x: int) -> Vector:
    sides = average(load(buffer, (y, x, 0), _BYTES), load(buffer, (y, x + 2, 0), _BYTES))
    return average(sides, load(buffer, (y, x + 1, 0), _BYTES))


@kernel
def adjust_colours(buffer: Array, sharpening: float, mixing: Array, lift: float) -> Array:
    """A BGRA frame: sharpened, its colours mixed by `mixing` [3, 3], and its shadows lifted."""
    frame = np.empty((len(buffer) - 2, buffer.shape[1] - _SPAN, 4), np.uint8)
    for y in range(frame.shape[0]):
        for x in range(0, frame.shape[1], _SPAN):
            around = average(_blurred_row(buffer, y, x), _blurred_row(buffer, y + 2, x))
            blurred = reinterpret(average(around, _blurred_row(buffer, y + 1, x)), np.uint32)
            own = reinterpret(load(buffer, (y + 1, x + 1, 0), _BYTES), np.uint32)
            blue = _byte(own, 0) * (1 + sharpening) - _byte(blurred, 0) * sharpening
            green = _byte(own, 1) * (1 + sharpening) - _byte(blurred, 1) * sharpening
            red = _byte(own, 2) * (1 + sharpening) - _byte(blurred, 2) * sharpening
            words = own * 0
            for channel in range(3):
                mixed = blue * mixing[channel, 0] + green * mixing[channel, 1]
                mixed = max(mixed + red * mixing[channel, 2], 0)
                words += _as_byte(mixed + (sqrt(mixed * 255) - mixed) * lift, channel)
            store(frame, (y, x, 0), reinterpret(words, np.uint8))
    return frame
