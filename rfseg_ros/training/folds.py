"""Keeping images from the model that is to be judged on them."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.evaluation.duplicates import have_duplicates
from rfseg_ros.training.examples import Examples

_FOLDS = 3
_BLOCKS_A_FOLD = 5
_BLOCKS_IN_HALVES = 13
_SINGLE_FOLD_SHARE = 0.9
_HELD_SHARE, _MOST_HELD, _MOST_HELD_BLOCKS = 0.25, 200, 5
_SHORTEST_BLOCK = 2


def hold_out(examples: Examples) -> tuple[Array, Array]:
    """The images that the validation's model learns from, and those that score it.

    The second have one image of each held-out group, and no duplicate among the first.
    Corrected predictions are held out only if there is nothing else, as they flatter the model.
    """
    groups, fingerprints = examples.groups, examples.fingerprints
    _, firsts = np.unique(groups, return_index=True)
    if len(drawn := np.setdiff1d(firsts, examples.corrected)):
        firsts = drawn
    kept_firsts, held_firsts = hold_out_blocks(len(firsts))
    left_out = groups[np.delete(firsts, kept_firsts)]
    kept, held = np.flatnonzero(~np.isin(groups, left_out)), firsts[held_firsts]
    # An image can be near the firsts of two groups.
    return kept[~have_duplicates(fingerprints[kept], fingerprints[held])], held


def hold_out_blocks(images: int) -> tuple[Array, Array]:
    """The rest, and a few blocks of consecutive images. Those beside a long one are in neither."""
    held = min(max(round(_HELD_SHARE * images), 1), _MOST_HELD)
    blocks = min(max(held // _SHORTEST_BLOCK, 1), _MOST_HELD_BLOCKS)
    length, numbers = held // blocks, np.arange(images)
    gap = length // 4
    starts = (2 * np.arange(blocks) + 1) * images // (2 * blocks) - length // 2
    offsets = numbers[:, None] - starts
    is_held = ((offsets >= 0) & (offsets < length)).any(axis=1)
    is_near = ((offsets >= -gap) & (offsets < length + gap)).any(axis=1)
    return numbers[~is_near], numbers[is_held]


def assign_folds(groups: Array) -> Array:
    """Deal blocks of consecutive images in turn to the folds that make a stage's context.

    Single frames would leak into each other's folds. One block a fold would hide whole drives, and
    teach a stage to expect far worse maps than it will get. Duplicates count as one image.
    """
    count = groups.max() + 1
    return groups * min(count, _FOLDS * _BLOCKS_A_FOLD) // count % _FOLDS


def deal_halves(groups: Array, rng: np.random.Generator) -> Array:
    """uint8 [images]: 0 and 1 in turn, for blocks of consecutive images that start anywhere."""
    length = max((groups.max() + 1) // _BLOCKS_IN_HALVES, 1)
    return ((groups + rng.integers(length)) // length % 2).astype(np.uint8)


def single_fold_classes(examples: Examples) -> Array:
    """bool [folds, classes]: whether nearly all of a class's labels lie in that one fold.

    Such a class cannot be held out: the next stage would learn that the maps are wrong about it.
    """
    folds = assign_folds(examples.groups)
    pixels = np.zeros((folds.max() + 1, len(examples.classes)), np.int64)
    np.add.at(pixels, folds, examples.count_pixels())
    return pixels > _SINGLE_FOLD_SHARE * pixels.sum(axis=0)
