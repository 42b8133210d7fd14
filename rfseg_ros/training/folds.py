"""The folds that keep a stage from learning on maps which have seen their own labels."""

import numpy as np

from rfseg_ros.kernels.arrays import Array
from rfseg_ros.training.examples import Examples

_FOLDS = 3
_BLOCKS_A_FOLD = 5
_CONFINED_SHARE = 0.9


def assign_folds(images: int) -> Array:
    """Deal blocks of consecutive images to the folds in turn.

    Single frames would leak into each other's folds. One block a fold would hide whole drives, and
    teach a stage to expect far worse maps than it will get.
    """
    blocks = min(images, _FOLDS * _BLOCKS_A_FOLD)
    return np.arange(images) * blocks // images % _FOLDS


def confined_classes(examples: Examples) -> Array:
    """bool [folds, classes]: whether nearly all of a class's labels lie in that one fold.

    Such a class cannot be held out: the next stage would learn that the maps are wrong about it.
    """
    folds, classes = assign_folds(len(examples.pairs)), len(examples.classes)
    pixels = np.zeros((folds.max() + 1, classes), np.int64)
    for fold, (_, labels) in zip(folds, examples.pairs, strict=True):
        pixels[fold] += np.bincount(labels.ravel(), minlength=256)[:classes]
    return pixels > _CONFINED_SHARE * pixels.sum(axis=0)
