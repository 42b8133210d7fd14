"""Keeping images from the model that is to be judged on them."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.training.examples import Examples

_FOLDS = 3
_BLOCKS_A_FOLD = 5
_BLOCKS_IN_HALVES = 13
_SINGLE_FOLD_SHARE = 0.9
_HELD_SHARE, _MOST_HELD, _MOST_HELD_BLOCKS = 0.25, 200, 5
_SHORTEST_BLOCK = 2


def hold_out(images: int) -> tuple[Array, Array]:
    """The images that the validation's model learns from, and those that score it.

    The second are a few blocks of consecutive images. Those next to a long block are in neither.
    """
    held = min(max(round(_HELD_SHARE * images), 1), _MOST_HELD)
    blocks = min(max(held // _SHORTEST_BLOCK, 1), _MOST_HELD_BLOCKS)
    length, numbers = held // blocks, np.arange(images)
    gap = length // 4
    starts = (2 * np.arange(blocks) + 1) * images // (2 * blocks) - length // 2
    offsets = numbers[:, None] - starts
    is_held = ((offsets >= 0) & (offsets < length)).any(axis=1)
    is_near = ((offsets >= -gap) & (offsets < length + gap)).any(axis=1)
    return numbers[~is_near], numbers[is_held]


def assign_folds(images: int) -> Array:
    """Deal blocks of consecutive images in turn to the folds that make a stage's context.

    Single frames would leak into each other's folds. One block a fold would hide whole drives, and
    teach a stage to expect far worse maps than it will get.
    """
    blocks = min(images, _FOLDS * _BLOCKS_A_FOLD)
    return np.arange(images) * blocks // images % _FOLDS


def deal_halves(images: int, rng: np.random.Generator) -> Array:
    """uint8 [images]: 0 and 1 in turn, for blocks of consecutive images that start anywhere."""
    length = max(images // _BLOCKS_IN_HALVES, 1)
    return ((np.arange(images) + rng.integers(length)) // length % 2).astype(np.uint8)


def single_fold_classes(examples: Examples) -> Array:
    """bool [folds, classes]: whether nearly all of a class's labels lie in that one fold.

    Such a class cannot be held out: the next stage would learn that the maps are wrong about it.
    """
    folds = assign_folds(len(examples.pairs))
    pixels = np.zeros((folds.max() + 1, len(examples.classes)), np.int64)
    np.add.at(pixels, folds, examples.count_pixels())
    return pixels > _SINGLE_FOLD_SHARE * pixels.sum(axis=0)
