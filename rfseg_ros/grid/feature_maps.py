"""Feature maps: images of one byte a cell, which the boosted trees read and the smoothing follows.

Each channel measures colour or texture within a cell. Its blurred copies stand in for box features,
so that a tree's test is two reads and a comparison. After these maps of the image come those of the
auto-context: each class's probability from the stage before, and its blur.
"""

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.grid.scores import LANES
from rfseg_ros.grid.working_image import BLUE, CELL, INTENSITY, RED, Grid, pixel_words
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import (
    Vector,
    average,
    cast,
    deinterleave,
    load,
    reinterpret,
    splat,
    sqrt,
    store,
)

BORDER = 8  # replicated cells around a feature map, and so the farthest that a test can look
_SPAN = 64  # cells that one vector of a blur holds

MAX_CAST = 0.1  # of the brightness: the most that white balance corrects

ZERO, ROW, OFF_CENTRE = range(3)
CHANNELS = range(3, 16)
(
    BRIGHTNESS,
    EQUALISED,  # the rank of the cell's brightness in the frame
    REDNESS,
    BLUENESS,
    MAGENTA,
    SATURATION,
    GRADIENT_Y,
    CONTRAST,  # gradient over brightness
    UPRIGHT,  # vertical against horizontal edges
    SLANT,  # one diagonal against the other
    FINENESS,  # Laplacian over gradient
    STRAIGHT_X,  # how well horizontal gradients agree down the cell
    ALIGNED,  # edges along either axis against all others
) = CHANNELS


# Three feature maps for each channel, at spans of 1, 3 and 7 cells; two for each class, at 1 and 5.
_CHANNEL_STEPS, _CLASS_STEPS = (1, 2), (2,)
IMAGE_MAPS = CHANNELS.start + len(CHANNELS) * (1 + len(_CHANNEL_STEPS))


def count_feature_maps(classes: int) -> int:
    return IMAGE_MAPS + classes * (1 + len(_CLASS_STEPS))


def flat_offsets(feature_offsets: Array, grid: Grid, is_local: bool = False) -> Array:
    """The flat index that each (map, row offset, column offset) reads for the top left cell.

    The result has a new first axis, for cells left and right of the grid's middle. On the right,
    column offsets are mirrored, so that whatever is learnt on one side holds on the other.
    Those of a local stage are not, as it must not know where a cell lies.
    """
    height, width = _padded(grid)
    maps, down, inwards = np.moveaxis(feature_offsets.astype(np.int64), -1, 0)
    straight = (maps * height + BORDER + down) * width + BORDER
    on_the_right = straight + inwards if is_local else straight - inwards
    return np.array([straight + inwards, on_the_right], np.uint32, order="C")


def _padded(grid: Grid) -> tuple[int, int]:
    # Two spare rows let a vector start at any cell and any offset.
    return grid.rows + 2 * BORDER + 2, round_up(grid.columns, 16) + 2 * BORDER


class FeatureMaps:
    """`values` is uint8 [feature maps, padded rows, padded columns]; the grid starts at BORDER.

    Local maps know nothing of the frame as a whole: they have no position, no white balance, and
    the plain brightness in place of its rank.
    """

    def __init__(self, grid: Grid, classes: int, is_local: bool = False) -> None:
        self.grid = rows, columns = grid
        self.classes, self.is_local = classes, is_local
        self.values = aligned_zeros((count_feature_maps(classes), *_padded(grid)), np.uint8)
        self.inside = inside = self.values[:, BORDER : BORDER + rows, BORDER : BORDER + columns]
        if is_local:
            return
        inside[ROW] = (np.arange(rows)[:, None] * 256 + 128) // rows
        inside[OFF_CENTRE] = abs(2 * np.arange(columns) + 1 - columns) * 256 // columns
        for map_index in ROW, OFF_CENTRE:
            _replicate_border(self.values, map_index, rows, columns)

    def fill(self, pixels: Array) -> None:
        """Compute the image's feature maps from a working image's pixels."""
        if self.is_local:
            _measure_cells(pixels, 0.0, 0.0, self.values, *self.grid)
            self.values[EQUALISED] = self.values[BRIGHTNESS]
        else:
            red_cast, blue_cast = (_colour_cast(pixels, each, *self.grid) for each in (RED, BLUE))
            _measure_cells(pixels, red_cast, blue_cast, self.values, *self.grid)
            _equalise(self.values, *self.grid)
        _blur(self.values, CHANNELS.start, len(CHANNELS), _CHANNEL_STEPS, *self.grid)

    def fill_context(self, probabilities: Array) -> None:
        """Compute the context's feature maps from uint8 probabilities [rows, columns, lanes]."""
        _separate_classes(probabilities, self.classes, self.values)
        _blur(self.values, IMAGE_MAPS, self.classes, _CLASS_STEPS, *self.grid)


@inlined
def _cell_means(column_sums: Vector) -> Vector:
    """From 16-bit sums over each pixel column of some cells to float32 means over the cells."""
    pairs = reinterpret(column_sums, np.uint64)
    pairs += pairs >> 32
    return cast(cast(pairs + (pairs >> 16), np.int32) & 0xFFFF, np.float32) * (1 / CELL**2)


@inlined
def _put(maps: Array, map_index: int, at: tuple[int, int], values: Vector) -> None:
    store(maps, (map_index, at[0], at[1]), cast(min(max(values, 0), 255), np.uint8))


@kernel
def _colour_cast(pixels: Array, channel: int, rows: int, columns: int) -> float:
    """The frame's mean tint, from a sample. The limit lets a frame full of grass stay green."""
    total, count = 0.0, 0
    for y in range(1, rows * CELL, 3 * CELL):
        for x in range(1, columns * CELL, 3 * CELL):
            intensity = float(pixels[INTENSITY, y, x])
            tint = (pixels[channel, y, x] - intensity) / (intensity + 16)
            total += min(max(tint, -MAX_CAST), MAX_CAST)
            count += 1
    return total / count


@kernel
def _measure_cells(
    pixels: Array, red_cast: float, blue_cast: float, maps: Array, rows: int, columns: int
) -> None:
    for row in range(rows):
        for column in range(0, columns, 8):
            x, top = column * CELL + 1, row * CELL + 1
            zero = splat(np.int16(0), 32)
            light = red = blue = across = down = rising = falling = zero
            curved = net_across = aligned = zero
            for y in range(top, top + CELL):
                centre = pixel_words(pixels, INTENSITY, y, x)
                left = pixel_words(pixels, INTENSITY, y, x - 1)
                right = pixel_words(pixels, INTENSITY, y, x + 1)
                above = pixel_words(pixels, INTENSITY, y - 1, x)
                below = pixel_words(pixels, INTENSITY, y + 1, x)
                dx, dy = right - left, below - above
                light += centre
                red += pixel_words(pixels, RED, y, x)
                blue += pixel_words(pixels, BLUE, y, x)
                across += abs(dx)
                down += abs(dy)
                rising += abs(dx - dy)
                falling += abs(dx + dy)
                curved += abs(left + right + above + below - (centre << 2))
                net_across += dx
                aligned += abs(abs(dx) - abs(dy))

            brightness, gx, gy = _cell_means(light), _cell_means(across), _cell_means(down)
            d1, d2 = _cell_means(rising), _cell_means(falling)
            lit, gradient = brightness + 16, gx + gy + 0.5  # the floors damp noise in flat dark
            redness = (_cell_means(red) - brightness) / lit - red_cast
            blueness = (_cell_means(blue) - brightness) / lit - blue_cast
            chroma = sqrt(redness * redness + blueness * blueness)
            at = BORDER + row, BORDER + column
            _put(maps, BRIGHTNESS, at, sqrt(brightness) * 16)
            _put(maps, REDNESS, at, redness * 500 + 128)
            _put(maps, BLUENESS, at, blueness * 400 + 128)
            _put(maps, MAGENTA, at, (redness * 2 + blueness) * 400 + 128)
            _put(maps, SATURATION, at, sqrt(chroma) * 350)
            _put(maps, GRADIENT_Y, at, sqrt(gy) * 28)
            _put(maps, CONTRAST, at, sqrt(gradient / lit) * 220)
            _put(maps, UPRIGHT, at, (gx - gy) / gradient * 127 + 128)
            _put(maps, SLANT, at, abs(d1 - d2) / (d1 + d2 + 0.5) * 255)
            _put(maps, FINENESS, at, _cell_means(curved) / gradient * 100)
            _put(maps, STRAIGHT_X, at, _cell_means(abs(net_across)) / (gx + 0.5) * 255)
            _put(maps, ALIGNED, at, _cell_means(aligned) / gradient * 255)


@kernel
def _equalise(maps: Array, rows: int, columns: int) -> None:
    counts = np.zeros(256, np.int64)
    for row in range(BORDER, BORDER + rows):
        for column in range(BORDER, BORDER + columns):
            counts[maps[BRIGHTNESS, row, column]] += 1
    ranks = np.empty(256, np.uint8)
    darker = 0
    for value in range(256):
        ranks[value] = (2 * darker + counts[value]) * 255 // (2 * rows * columns)
        darker += counts[value]
    for row in range(BORDER, BORDER + rows):
        for column in range(BORDER, BORDER + columns):
            maps[EQUALISED, row, column] = ranks[maps[BRIGHTNESS, row, column]]


@kernel
def _separate_classes(probabilities: Array, classes: int, maps: Array) -> None:
    """Taking every fourth byte twice over leaves one of the 16 classes in a vector."""
    rows, columns, _ = probabilities.shape
    line = np.zeros((columns + 16) * LANES, np.uint8)
    quarters = np.empty((4, len(line) // 4), np.uint8)
    for row in range(rows):
        for lane in range(0, classes, LANES):
            for column in range(columns):
                store(line, column * LANES, load(probabilities, (row, column, lane), LANES))
            for column in range(0, columns, 4):
                parts = deinterleave(load(line, column * LANES, 64))
                for phase in range(4):
                    store(quarters, (phase, column * 4), parts[phase])
            for phase in range(4):
                for column in range(0, columns, 16):
                    parts = deinterleave(load(quarters, (phase, column * 4), 64))
                    for part in range(4):
                        label = lane + 4 * part + phase
                        if label < classes:
                            at = IMAGE_MAPS + label, BORDER + row, BORDER + column
                            store(maps, at, parts[part])


@inlined
def _three_taps(values: Array, at: int, step: int) -> Vector:
    sides = average(load(values, at - step, _SPAN), load(values, at + step, _SPAN))
    return average(sides, load(values, at, _SPAN))


@kernel
def _blur(
    maps: Array, first: int, count: int, steps: tuple[int, ...], rows: int, columns: int
) -> None:
    """Give `count` maps their borders, and follow them by as many blurs for each of `steps`.

    A blur filters the map `count` places back by (1, 2, 1) both ways, with taps a step apart.
    """
    _, height, width = maps.shape
    top, bottom = BORDER * width, (BORDER + rows) * width
    # One pass that carried rows along in registers is slower, as LLVM widens those to 16 bits.
    across = np.empty(height * width, np.uint8)
    for map_index in range(first, first + count):
        _replicate_border(maps, map_index, rows, columns)
        for step in steps:
            # Rows are taken end to end. What that writes into the borders is replaced below.
            source, target = map_index * height * width, (map_index + count) * height * width
            for at in range(top - step * width, bottom + step * width + _SPAN, _SPAN):
                store(across, at, _three_taps(maps, source + at, step))
            for at in range(top, bottom, _SPAN):
                store(maps, target + at, _three_taps(across, at, step * width))
            map_index += count
            _replicate_border(maps, map_index, rows, columns)


@kernel
def _replicate_border(maps: Array, map_index: int, rows: int, columns: int) -> None:
    last_row, last_column = BORDER + rows - 1, BORDER + columns - 1
    for row in range(BORDER, last_row + 1):
        store(maps, (map_index, row, 0), splat(maps[map_index, row, BORDER], BORDER))
        store(
            maps,
            (map_index, row, last_column + 1),
            splat(maps[map_index, row, last_column], BORDER),
        )
    for column in range(0, maps.shape[2], 16):
        top = load(maps, (map_index, BORDER, column), 16)
        bottom = load(maps, (map_index, last_row, column), 16)
        for row in range(BORDER):
            store(maps, (map_index, row, column), top)
            store(maps, (map_index, last_row + 1 + row, column), bottom)
