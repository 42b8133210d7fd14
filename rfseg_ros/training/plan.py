"""The shape of a ladder, and the folds that its stages are trained on."""

from bisect import bisect
from typing import NamedTuple

import numpy as np

from rfseg_ros.forests.working_image import CELL, COARSE, FINE, NORMAL
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.settings import REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.examples import MOST_CELLS, Examples

_SIZES = 50, 200  # fully labelled images' worth, from which a ladder grows by a stage
_FEWEST_STAGES = 3
_QUICK_TREES, _MOST_TREES, _FINE_TREES = 96, 384, 64
_QUICK_CERTAINTY, _CERTAINTY = 216, 240  # in 255ths
_BATCHES = 96
_FOLDS = 3
_BLOCKS_A_FOLD = 5


class Rung(NamedTuple):
    """A stage that is yet to be trained."""

    zoom: int
    certainty: int
    trees: int
    batches: int  # of the refit


def plan_ladder(examples: Examples, settings: TrainingSettings) -> list[Rung]:
    """A coarse stage, then normal ones, and from three stages on a fine one to end with.

    The real-time stages are small for any data. The rest grow with it, and each normal one doubles,
    since a stage gains little unless it outweighs the one before.
    """

    def rung(zoom: int, certainty: int, trees: int) -> Rung:
        batches = max(trees, _BATCHES * (size + 1))
        return Rung(zoom, certainty, settings.trees or trees, settings.trees or batches)

    size = bisect(_SIZES, examples.class_pixels.sum() / (MOST_CELLS * CELL**2))
    count = settings.stages or _FEWEST_STAGES + size
    rungs = [rung(COARSE if count > 1 else NORMAL, 255, _QUICK_TREES)]
    for index in range(1, count):
        if index < REALTIME_STAGES:
            rungs.append(rung(NORMAL, _QUICK_CERTAINTY, _QUICK_TREES))
        elif index + 1 < count:
            rungs.append(rung(NORMAL, _CERTAINTY, min(2 * rungs[-1].trees, _MOST_TREES)))
        else:
            rungs.append(rung(FINE, _CERTAINTY, _FINE_TREES << size))
    return rungs


def assign_folds(images: int) -> Array:
    """Deal blocks of consecutive images to the folds in turn.

    Single frames would leak into each other's folds. One block a fold would hide whole drives, and
    teach a stage to expect far worse maps than it will get.
    """
    blocks = min(images, _FOLDS * _BLOCKS_A_FOLD)
    return np.arange(images) * blocks // images % _FOLDS
