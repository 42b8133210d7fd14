"""From the scores of cells to images.

A patch is the CELL x CELL working pixels between the centres of four cells. Each of its pixels
takes, of those cells' best classes, the one with the highest interpolated score, so borders run
finer than the grid. Most patches lie inside one class and need no arithmetic.

A padded image is a uint8 image of whole patches: it overhangs the working image by half a cell all
round, and has spare columns for vectors to read.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.scores import LANES, highest_lane, to_probabilities
from rfseg_ros.grid.working_image import CELL
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import (
    Vector,
    bits,
    cast,
    lane_max,
    load,
    select,
    splat,
    store,
    trailing_zeros,
)
from rfseg_ros.labels import UNLABELED

_PATCH = CELL * CELL
_OVERHANG = CELL // 2
_SPAN = 64  # pixels in one vector
_STEPS = (np.arange(CELL, dtype=np.float32) + 0.5) / CELL
_DOWN, _ACROSS = np.repeat(_STEPS, CELL), np.tile(_STEPS, CELL)
_LINES = np.repeat(np.arange(CELL, dtype=np.uint8), CELL)
_RANKS = np.arange(255, -1, -1, dtype=np.int32)  # breaks ties in favour of the lower id


class Upsampled(NamedTuple):
    labels: Array  # a padded image
    raw_confidence: Callable[[], Array]  # makes another, which not every caller needs


def upsample_scores(scores: Array) -> Upsampled:
    """From a boosted stage's scores, with borders that run between the cells."""
    labels = upsample_labels(scores)
    return Upsampled(labels, partial(upsample_confidence, scores, labels))


def upsample_probabilities(probabilities: Array) -> Upsampled:
    """From a deep forest's probabilities: each pixel takes the nearest, as in the papers."""
    return Upsampled(nearest_labels(probabilities), partial(nearest_confidence, probabilities))


def all_unlabeled() -> Upsampled:
    """For a frame that the forest has not looked at."""
    return Upsampled(
        with_margin(np.full((1, 1), UNLABELED)), partial(with_margin, np.zeros((1, 1)))
    )


def upsample_labels(scores: Array) -> Array:
    """A padded image of class ids, from int16 scores [rows, columns, lanes]."""
    rows, columns, _ = scores.shape
    padded = np.zeros(((rows + 1) * CELL, (columns + 1) * CELL + _SPAN), np.uint8)
    _upsample_labels(scores, best_classes(scores), padded)
    return padded


def upsample_confidence(scores: Array, labels: Array) -> Array:
    """A padded image of the interpolated probability of each pixel's label, from 0 to 255."""
    padded = np.zeros_like(labels)
    _upsample_confidence(to_probabilities(scores), labels, padded)
    return padded


def nearest_labels(probabilities: Array) -> Array:
    """A padded image with a pixel for each cell of uint8 probabilities [rows, columns, lanes]."""
    return with_margin(best_classes(probabilities))


def nearest_confidence(probabilities: Array) -> Array:
    return with_margin(_highest(probabilities))


def with_margin(image: Array) -> Array:
    padded = np.zeros((len(image) + CELL, image.shape[1] + CELL + _SPAN), np.uint8)
    padded[_OVERHANG:-_OVERHANG, _OVERHANG : -_OVERHANG - _SPAN] = image
    return padded


def to_frame_size(padded: Array, height: int, width: int) -> Array:
    """Give each pixel of a frame the value of the working pixel under its centre."""
    image = np.empty((height, width), np.uint8)
    _stretch(padded, image)
    return image


@kernel
def look_up(padded: Array, table: Array) -> None:
    values = padded.ravel()
    for at in range(len(values)):
        values[at] = table[values[at]]


@kernel
def multiply(padded: Array, factors: Array) -> None:
    """By a small uint8 image in 255ths, which is stretched bilinearly over the padded one."""
    (rows, columns), height, width = factors.shape, len(padded), padded.shape[1] - _SPAN
    lines = np.zeros((rows, padded.shape[1]), np.uint8)
    for x in range(width):
        left, right, across = _between_cells(x, width - CELL, columns)
        for row in range(rows):
            mixed = factors[row, left] * (256 - across) + factors[row, right] * across
            lines[row, x] = mixed >> 8
    for y in range(height):
        top, bottom, down = _between_cells(y, height - CELL, rows)
        for x in range(0, width, _SPAN):
            upper = cast(load(lines, (top, x), _SPAN), np.uint16) * (256 - down)
            factor = (upper + cast(load(lines, (bottom, x), _SPAN), np.uint16) * down) >> 8
            product = cast(load(padded, (y, x), _SPAN), np.uint16) * (factor + 1)
            store(padded, (y, x), cast(product >> 8, np.uint8))


@inlined
def _between_cells(padded_pixel: int, pixels: int, cells: int) -> tuple[int, int, int]:
    """The two cells whose centres a pixel lies between, and the second's weight in 256ths."""
    place = (2 * (padded_pixel - _OVERHANG) + 1) * cells * 128 // pixels - 128
    place = min(max(place, 0), 256 * (cells - 1))
    return place >> 8, (place + 255) >> 8, place & 255


@inlined
def _ranked(scores: Array, start: int, lane: int) -> Vector:
    """Scores with their class's rank in the lowest byte."""
    return (cast(load(scores, start + lane, LANES), np.int32) << 8) + load(_RANKS, lane, LANES)


@kernel
def best_classes(scores: Array) -> Array:
    rows, columns, lanes = scores.shape
    best = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            start = (row * columns + column) * lanes
            keys = _ranked(scores, start, 0)
            for lane in range(LANES, lanes, LANES):
                keys = max(keys, _ranked(scores, start, lane))
            best[row, column] = 255 - (lane_max(keys) & 255)
    return best


@kernel
def _highest(probabilities: Array) -> Array:
    rows, columns, lanes = probabilities.shape
    highest = np.empty(rows * columns, np.uint8)
    for cell in range(len(highest)):
        highest[cell] = highest_lane(probabilities, cell * lanes, lanes)
    return highest.reshape(rows, columns)


@inlined
def _corners(cells: Array, row: int, column: int) -> tuple[int, int, int, int]:
    """The rows and columns of the cells around a patch."""
    rows, columns = cells.shape[:2]
    return max(row - 1, 0), min(row, rows - 1), max(column - 1, 0), min(column, columns - 1)


@inlined
def _interpolate(values: Array, corners: tuple[int, int, int, int], label: int) -> Vector:
    top, bottom, left, right = corners
    down, across = load(_DOWN, 0, _PATCH), load(_ACROSS, 0, _PATCH)
    top_left = np.float32(values[top, left, label])
    bottom_left = np.float32(values[bottom, left, label])
    upper = across * (np.float32(values[top, right, label]) - top_left) + top_left
    lower = across * (np.float32(values[bottom, right, label]) - bottom_left) + bottom_left
    return upper + (lower - upper) * down


@inlined
def _put_patch(padded: Array, row: int, column: int, patch: Array) -> None:
    for y in range(CELL):
        store(padded, (row * CELL + y, column * CELL), load(patch, y * CELL, CELL))


@kernel
def _upsample_labels(scores: Array, best: Array, padded: Array) -> None:
    patch = np.empty(_PATCH, np.uint8)
    for row in range(best.shape[0] + 1):
        for column in range(best.shape[1] + 1):
            top, bottom, left, right = corners = _corners(best, row, column)
            first = best[top, left]
            others = best[top, right], best[bottom, left], best[bottom, right]
            labels = splat(first, _PATCH)
            if (others[0] != first) | (others[1] != first) | (others[2] != first):
                highest = _interpolate(scores, corners, first)
                for label in others:
                    score = _interpolate(scores, corners, label)
                    labels = select(score > highest, label, labels)
                    highest = max(highest, score)
            store(patch, 0, labels)
            _put_patch(padded, row, column, patch)


@kernel
def _upsample_confidence(probabilities: Array, labels: Array, padded: Array) -> None:
    patch = np.empty(_PATCH, np.uint8)
    for row in range(probabilities.shape[0] + 1):
        for column in range(probabilities.shape[1] + 1):
            corners = _corners(probabilities, row, column)
            y, x = row * CELL, column * CELL
            chosen = load(labels, (y, x), _PATCH)
            for line in range(1, CELL):
                shifted = load(labels, (y + line, x - line * CELL), _PATCH)
                chosen = select(load(_LINES, 0, _PATCH) == line, shifted, chosen)
            confidence = _interpolate(probabilities, corners, labels[y, x])
            pending = bits(chosen != labels[y, x])
            while pending:
                pixel = np.int64(trailing_zeros(pending))
                label = labels[y + pixel // CELL, x + pixel % CELL]
                value = _interpolate(probabilities, corners, label)
                confidence = select(chosen == label, value, confidence)
                pending &= bits(chosen != label)
            store(patch, 0, cast(confidence + 0.5, np.uint8))
            _put_patch(padded, row, column, patch)


@kernel
def _stretch(padded: Array, image: Array) -> None:
    """Write each run of equal values with whole vectors; the next run covers any excess."""
    height, width = image.shape
    source_height, source_width = padded.shape[0] - CELL, padded.shape[1] - CELL - _SPAN
    starts = np.empty(source_width + _SPAN + 1, np.uint32)  # the first frame pixel at or after each
    for x in range(len(starts)):
        starts[x] = min((2 * x * width + source_width - 1) // (2 * source_width), width)
    line = np.empty(width + _SPAN, np.uint8)
    painted = -1
    for y in range(height):
        row = (2 * y + 1) * source_height // (2 * height) + _OVERHANG
        if row != painted:
            painted = row
            for first in range(0, source_width, _SPAN):
                at = first + _OVERHANG
                changes = bits(load(padded, (row, at), _SPAN) != load(padded, (row, at - 1), _SPAN))
                changes |= np.uint64(1)
                while changes:
                    begin = np.int64(trailing_zeros(changes))
                    changes &= changes - np.uint64(1)
                    end = np.int64(trailing_zeros(changes))  # 64 once none is left
                    run = splat(padded[row, at + begin], _SPAN)
                    for x in range(starts[first + begin], starts[first + end], _SPAN):
                        store(line, x, run)
        for x in range(0, width - _SPAN + 1, _SPAN):
            store(image, (y, x), load(line, x, _SPAN))
        for x in range(width - width % _SPAN, width):
            image[y, x] = line[x]
