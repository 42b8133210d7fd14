"""The channels that both papers' forests see: colour, Sobel gradients, position and class maps."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.working_image import BLUE, INTENSITY, RED, pixel_words
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, halve, load, store

COLOURS = range(3)
SOBEL_X, SOBEL_Y, POSITION_X, POSITION_Y, FIRST_CLASS = range(3, 8)

_STEPS = 8192  # of linear light
_SHADES = np.arange(256) / 255
_LINEAR = np.where(_SHADES > 0.04045, ((_SHADES + 0.055) / 1.055) ** 2.4, _SHADES / 12.92)
_XYZ_OF_RGB = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_LIGHT = np.arange(_STEPS + 3) / _STEPS
# X, Y and Z as shares of white's, for each colour and shade; a fourth lane fills the vector.
_XYZ = np.pad(
    np.rint(_STEPS * (_XYZ_OF_RGB.T / _XYZ_OF_RGB.sum(axis=1))[:, None] * _LINEAR[:, None]),
    [(0, 0), (0, 0), (0, 1)],
).astype(np.uint16, order="C")
_CURVE = np.where(_LIGHT > 0.008856, np.cbrt(_LIGHT), 7.787 * _LIGHT + 16 / 116).astype(np.float32)


def measure_channels(pixels: Array, lab: bool, channels: Array) -> None:
    """Fill uint8 `channels` [POSITION_X, height, width and more] from a working image's pixels.

    They may have half its size: gradients are then taken first, so that fine texture still shows.
    """
    _measure(pixels, channels)
    if lab:
        _to_lab(channels)


@inlined
def _sobel(pixels: Array, y: int, x: int, down: int, right: int) -> Vector:
    """The size of the gradient one way, halved so that all but the hardest edges fit a byte."""
    total = pixel_words(pixels, INTENSITY, y, x) * 0
    for side in range(-1, 2):
        row, column = y + side * right, x + side * down
        after = pixel_words(pixels, INTENSITY, row + down, column + right)
        total += (after - pixel_words(pixels, INTENSITY, row - down, column - right)) * (
            2 - abs(side)
        )
    return cast(min(abs(total) >> 1, 255), np.uint8)


@kernel
def _measure(pixels: Array, channels: Array) -> None:
    scale = (pixels.shape[1] - 2) // channels.shape[1]
    lines = np.zeros((scale, POSITION_X, scale * channels.shape[2]), np.uint8)
    for y in range(channels.shape[1]):
        for line in range(scale):
            _measure_line(pixels, scale * y + line + 1, lines[line])
        for channel in range(POSITION_X):
            for x in range(0, channels.shape[2], 32):
                if scale == 1:
                    values = load(lines, (0, channel, x), 32)
                else:
                    upper = load(lines, (0, channel, 2 * x), 64)
                    values = halve(upper, load(lines, (1, channel, 2 * x), 64))
                store(channels, (channel, y, x), values)


@kernel
def _measure_line(pixels: Array, y: int, line: Array) -> None:
    for x in range(0, line.shape[1], 32):
        red, blue = pixel_words(pixels, RED, y, x + 1), pixel_words(pixels, BLUE, y, x + 1)
        light = cast(pixel_words(pixels, INTENSITY, y, x + 1), np.float32)
        # A working image holds no green, but its intensity does.
        green = (light * 256 - cast(red * 77 + blue * 29, np.float32)) * (1 / 150) + 0.5
        store(line, (0, x), cast(red, np.uint8))
        store(line, (1, x), cast(min(max(green, 0), 255), np.uint8))
        store(line, (2, x), cast(blue, np.uint8))
        store(line, (SOBEL_X, x), _sobel(pixels, y, x + 1, 0, 1))
        store(line, (SOBEL_Y, x), _sobel(pixels, y, x + 1, 1, 0))


@kernel
def _to_lab(channels: Array) -> None:
    """From sRGB in place, in OpenCV's bytes: 2.55 L, a + 128 and b + 128."""
    width = channels.shape[2]
    xyz, curved = np.empty((width, 4), np.uint16), np.empty((3, width), np.float32)
    for y in range(channels.shape[1]):
        for x in range(width):
            light = load(_XYZ, (0, channels[0, y, x], 0), 4) + load(
                _XYZ, (1, channels[1, y, x], 0), 4
            )
            store(xyz, (x, 0), light + load(_XYZ, (2, channels[2, y, x], 0), 4))
        for x in range(width):
            for axis in range(3):
                curved[axis, x] = _CURVE[xyz[x, axis]]
        for x in range(0, width, 16):
            fx = load(curved, (0, x), 16)
            fy = load(curved, (1, x), 16)
            fz = load(curved, (2, x), 16)
            store(channels, (0, y, x), cast((fy * 116 - 16) * 2.55 + 0.5, np.uint8))
            store(channels, (1, y, x), cast((fx - fy) * 500 + 128.5, np.uint8))
            store(channels, (2, y, x), cast((fy - fz) * 200 + 128.5, np.uint8))
