"""The image's motion, by block matching on a quadtree.

Frames are compared in grey at half the working size, where a cell has 2x2 pixels.
"""

from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.grid.working_image import INTENSITY, Grid
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import cast, excess, halve, lane_sum, load, splat, store

BLOCK = 4  # cells along the side of the quadtree's smallest block; a root has twice as many
SUBCELLS = 16  # steps of a motion vector in one cell
REACH = 32  # pixels: the longest motion, and the border that lets a block move that far
_SMALL, _ROOT = 2 * BLOCK, 4 * BLOCK  # pixels
_ROWS_COMPARED = 8
_GOOD_MATCH, _POOR_MATCH = 3.0, 6.0  # grey levels
_NOISE, _LEAST_MOTION = 1.5, 0.2  # grey levels, and pixels


class Motion(NamedTuple):
    """For each smallest block."""

    vectors: Array  # int16 [rows, columns, 2]: down and right to where it was, in SUBCELLS
    errors: Array  # float32: how much it differs from that place, in grey levels
    is_still: Array  # bool: it differs from its own place by no more than noise


class BlockMatcher:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        rows, columns = (round_up(2 * side, _ROOT) for side in grid)
        shape = rows + 2 * REACH, round_up(columns, 32) + 2 * REACH
        self._current, self._previous = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
        self.blocks = rows // _SMALL, columns // _SMALL
        self._root_vectors = np.zeros((rows // _ROOT, columns // _ROOT, 2), np.int64)

    def start(self, pixels: Array) -> None:
        """Take the working image's pixels of a frame that follows no other."""
        _shrink(pixels, self._current, *self._grid)
        self._root_vectors[:] = 0

    def match(self, pixels: Array, labels: Array, quadtree: bool = True) -> Motion:
        """Find where the next frame's blocks were in the last one.

        A root is split if it matches poorly, and sooner if it holds several `labels`, which are
        uint8 on any pyramid level. Without the `quadtree`, all roots are split.
        """
        self._current, self._previous = self._previous, self._current
        _shrink(pixels, self._current, *self._grid)
        roots = self._root_vectors
        cells_a_label = self._grid.rows // len(labels)
        is_mixed = _find_mixed(labels, 2 * BLOCK // cells_a_label, *roots.shape[:2])
        return Motion(*_match(self._current, self._previous, roots, is_mixed, quadtree))


@kernel
def _shrink(pixels: Array, grey: Array, rows: int, columns: int) -> None:
    """Halve the intensity, and repeat its edges into the border."""
    height, width = 2 * rows, 2 * columns
    for y in range(height):
        for x in range(0, width, 32):
            upper = load(pixels, (INTENSITY, 2 * y + 1, 2 * x + 1), 64)
            lower = load(pixels, (INTENSITY, 2 * y + 2, 2 * x + 1), 64)
            store(grey, (REACH + y, REACH + x), halve(upper, lower))
        store(grey, (REACH + y, 0), splat(grey[REACH + y, REACH], REACH))
        last = splat(grey[REACH + y, REACH + width - 1], REACH)
        store(grey, (REACH + y, REACH + width), last)
        store(grey, (REACH + y, grey.shape[1] - REACH), last)
    for x in range(0, grey.shape[1], 32):
        top, bottom = load(grey, (REACH, x), 32), load(grey, (REACH + height - 1, x), 32)
        for y in range(REACH):
            store(grey, (y, x), top)
        for y in range(REACH + height, len(grey)):
            store(grey, (y, x), bottom)


@kernel
def _find_mixed(labels: Array, side: int, rows: int, columns: int) -> Array:
    """bool [rows, columns]: the squares of this side that hold more than one label."""
    is_mixed = np.zeros((rows, columns), np.bool_)
    for y in range(len(labels)):
        row = y // side
        for column in range(columns):
            corner, differs = labels[row * side, column * side], False
            for x in range(np.uint32(column * side), min((column + 1) * side, labels.shape[1])):
                differs |= labels[y, x] != corner
            is_mixed[row, column] |= differs
    return is_mixed


@kernel
def _difference(current: Array, previous: Array, at: int, side: int, dy: int, dx: int) -> float:
    """The mean absolute difference of the block at a flat index. A root skips every second row."""
    if max(abs(dy), abs(dx)) > REACH:
        return 256.0
    width = current.shape[1]
    source = at + dy * width + dx
    if side == _ROOT:
        wide = splat(np.uint16(0), _ROOT)
        for step in range(0, 2 * _ROWS_COMPARED * width, 2 * width):
            new, old = load(current, at + step, _ROOT), load(previous, source + step, _ROOT)
            wide += cast(excess(new, old) + excess(old, new), np.uint16)
        return lane_sum(wide) * (1 / (_ROOT * _ROWS_COMPARED))
    total = splat(np.uint16(0), _SMALL)
    for step in range(0, _ROWS_COMPARED * width, width):
        new, old = load(current, at + step, _SMALL), load(previous, source + step, _SMALL)
        total += cast(excess(new, old) + excess(old, new), np.uint16)
    return lane_sum(total) * (1 / (_SMALL * _ROWS_COMPARED))


@inlined
def _between_pixels(before: float, best: float, after: float) -> tuple[float, float]:
    """The tip of a V through three differences: its offset, and how much lower it is."""
    depth = min(max((before - after) / 2, -best), best)  # no difference is below zero
    return depth / (max(before, after) - best + 0.25), abs(depth)


@kernel
def _descend(
    current: Array, previous: Array, at: int, side: int, dy: int, dx: int, best: float
) -> tuple[float, float, float]:
    """Step to a better neighbour while there is one. Returns the vector and its difference."""
    while True:
        up = _difference(current, previous, at, side, dy - 1, dx)
        down = _difference(current, previous, at, side, dy + 1, dx)
        left = _difference(current, previous, at, side, dy, dx - 1)
        right = _difference(current, previous, at, side, dy, dx + 1)
        lowest = min(up, down, left, right)
        if lowest >= best:
            y_offset, y_gain = _between_pixels(up, best, down)
            x_offset, x_gain = _between_pixels(left, best, right)
            return dy + y_offset, dx + x_offset, max(best - min(y_gain + x_gain, best / 2), 0.0)
        best = lowest
        if lowest in (left, right):
            dx += 1 if lowest == right else -1
        else:
            dy += 1 if lowest == down else -1


@kernel
def _search_root(
    current: Array, previous: Array, at: int, roots: Array, row: int, column: int, best: float
) -> tuple[int, int, float]:
    """Try its own last vector and its neighbours', and if none is good, ever shorter jumps."""
    dy = dx = 0
    for down, right in (0, 0), (0, -1), (-1, 0), (0, 1), (1, 0):
        if 0 <= row + down < roots.shape[0] and 0 <= column + right < roots.shape[1]:
            y, x = roots[row + down, column + right, 0], roots[row + down, column + right, 1]
            if y == dy and x == dx:
                continue
            tried = _difference(current, previous, at, _ROOT, y, x)
            if tried < best:
                dy, dx, best = y, x, tried
    for jump in 8, 4, 2:
        if best > 2 * _POOR_MATCH:
            from_y, from_x = dy, dx
            for down, right in (0, -1), (0, 1), (-1, 0), (1, 0):
                y, x = from_y + down * jump, from_x + right * jump
                tried = _difference(current, previous, at, _ROOT, y, x)
                if tried < best:
                    dy, dx, best = y, x, tried
    return dy, dx, best


@kernel
def _match(
    current: Array, previous: Array, roots: Array, is_mixed: Array, quadtree: bool
) -> tuple[Array, Array, Array]:
    """`roots` holds each root's last vector in whole pixels, and gets its new one."""
    rows, columns = is_mixed.shape
    vectors = np.zeros((2 * rows, 2 * columns, 2), np.int16)
    errors = np.zeros((2 * rows, 2 * columns), np.float32)
    is_still = np.zeros((2 * rows, 2 * columns), np.bool_)
    for row in range(rows):
        for column in range(columns):
            at = (REACH + row * _ROOT) * current.shape[1] + REACH + column * _ROOT
            unmoved = _difference(current, previous, at, _ROOT, 0, 0)
            dy, dx, best = _search_root(current, previous, at, roots, row, column, unmoved)
            y, x, error = _descend(current, previous, at, _ROOT, dy, dx, best)
            roots[row, column, 0], roots[row, column, 1] = dy, dx = round(y), round(x)
            is_split = not quadtree or error > (
                _GOOD_MATCH if is_mixed[row, column] else _POOR_MATCH
            )
            for down in range(2):
                for right in range(2):
                    if is_split:
                        own = at + (down * current.shape[1] + right) * _SMALL
                        best = _difference(current, previous, own, _SMALL, dy, dx)
                        y, x, error = _descend(current, previous, own, _SMALL, dy, dx, best)
                    block = 2 * row + down, 2 * column + right
                    errors[block] = error
                    if max(unmoved, error) <= _NOISE and max(abs(y), abs(x)) < _LEAST_MOTION:
                        is_still[block] = True
                    else:
                        vectors[block][0] = round(y * (SUBCELLS / 2))
                        vectors[block][1] = round(x * (SUBCELLS / 2))
    return vectors, errors, is_still
