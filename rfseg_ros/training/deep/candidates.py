"""The box features that each paper's nodes choose their tests from."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep import channels as c
from rfseg_ros.forests.deep.box_features import DIAGONAL, DIFFERENCE, SINGLE, WINDOWS, Features
from rfseg_ros.forests.deep.quadtree_forest import PAPER_GRID

# The first paper's lengths are for 960x720, and scale to the integral images: down, then across.
_SCALE = np.array(PAPER_GRID.at_level(WINDOWS["quadtree"].pyramid_level).working_size[::-1]) / [
    720,
    960,
]
_FARTHEST, _LARGEST = np.rint(100 * _SCALE).astype(int), np.rint(24 * _SCALE).astype(int)

_KINDS = PIXELS, HAAR, RECTANGLE, CENTRED, TWO_RECTANGLES, POSITION = range(6)
_KIND_CHANCES = 0.25, 0.2, 0.2, 0.1, 0.24, 0.01
_CONTEXT_CHANCE = 0.35


def quadtree_features(rng: np.random.Generator, count: int, fixed_box: bool) -> Features:
    """The paper's equations 3 to 6, with both boxes on one channel."""
    centres = rng.integers(-_FARTHEST, _FARTHEST + 1, (count, 2, 2))
    if fixed_box:
        centres[:, 0] = 0
    sizes = rng.integers(1, _LARGEST + 1, (count, 2, 2))
    channels = rng.choice(WINDOWS["quadtree"].channels, (count, 1)).repeat(2, axis=1)
    return _features(rng.integers(DIAGONAL, size=count), channels, centres - sizes // 2, sizes)


def context_features(rng: np.random.Generator, count: int, class_maps: int) -> Features:
    """The paper's figure 2 and position, on colour and on this many class maps."""
    reach = WINDOWS["context"].rows
    side, kinds = 2 * reach + 1, rng.choice(_KINDS, count, p=_KIND_CHANCES)
    pixels, haar, centred, position = (kinds == kind for kind in (PIXELS, HAAR, CENTRED, POSITION))
    operations = np.where(haar | (kinds == TWO_RECTANGLES), DIFFERENCE, SINGLE)
    operations[pixels] = rng.integers(DIAGONAL, size=pixels.sum())

    sizes = np.rint((side - 1) ** rng.random((count, 2, 2))).astype(int)
    sizes[pixels | position] = 1
    sizes[haar] = np.maximum(sizes[haar, :1] // 2, 1)
    corners = rng.integers(side - sizes * np.where(haar, 2, 1)[:, None, None] + 1) - reach
    # Small boxes near the pixel are drawn most often: large, far ones learn images by heart.
    nearer = np.rint((corners + sizes // 2) * rng.random((count, 1, 1)) ** 2) - sizes // 2
    corners[~haar] = nearer[~haar]
    corners[centred | position] = -(sizes[centred | position] // 2)
    # A Haar feature's second box lies below the first, beside it, or diagonally opposite.
    shifts = rng.choice([(1, 0), (0, 1), (1, 1)], count)
    corners[haar, 1] = (corners[:, 0] + shifts * sizes[:, 0])[haar]
    operations[haar & shifts.all(axis=1)] = DIAGONAL

    channels = rng.choice(c.COLOURS, count)
    if class_maps:
        maps = c.FIRST_CLASS + rng.integers(class_maps, size=count)
        channels = np.where(rng.random(count) < _CONTEXT_CHANCE, maps, channels)
    channels[position] = rng.choice([c.POSITION_X, c.POSITION_Y], position.sum())
    return _features(operations, channels[:, None].repeat(2, axis=1), corners, sizes)


def _features(operations: Array, channels: Array, corners: Array, sizes: Array) -> Features:
    boxes = np.concatenate([corners, sizes], axis=2).astype(np.int8)
    return Features(operations.astype(np.uint8), channels.astype(np.uint16), boxes)
