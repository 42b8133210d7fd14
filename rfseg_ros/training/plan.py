"""The shape of a ladder."""

from bisect import bisect
from typing import NamedTuple

from rfseg_ros.forests.working_image import CELL, COARSE, FINE, NORMAL
from rfseg_ros.settings import REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.examples import MOST_CELLS, Examples

_SIZES = 50, 200  # fully labelled images' worth, from which a ladder grows by a stage
_FEWEST_STAGES = 3
_QUICK_TREES, _MOST_TREES, _FINE_TREES = 96, 384, 64
_QUICK_CERTAINTY, _CERTAINTY = 216, 240  # in 255ths
_BATCHES = 96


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
