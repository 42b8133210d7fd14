"""The shape of a ladder."""

from bisect import bisect
from typing import NamedTuple

from rfseg_ros.forests.working_image import CELL, COARSE, FINE, NORMAL
from rfseg_ros.settings import REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.examples import MOST_CELLS, Examples

_SIZES = 50, 200  # fully labelled images' worth, from which a ladder grows by a stage
_FEWEST_STAGES = 3
_QUICK_TREES, _MIDDLE_TREES, _LAST_TREES = 96, 256, 64
_QUICK_CERTAINTY, _CERTAINTY = 216, 240  # in 255ths
_BATCHES = 96, 144, 216


class Effort(NamedTuple):
    """Cells of one view err together, so many views with few cells each teach the most."""

    round_views: int
    round_cells: int  # of each view
    batch_views: int
    batch_cells: int
    search_cells: int  # that a tree's tests are chosen on


# A few images have too little to teach for the last to be worth its time.
_EFFORTS = (
    Effort(64, 400, 8, 1600, 6000),
    Effort(160, 400, 32, 1600, 12000),
    Effort(384, 240, 48, 1200, 40000),
)


class Rung(NamedTuple):
    """A stage that is yet to be trained."""

    zoom: int
    certainty: int
    trees: int
    batches: int  # of the refit
    effort: Effort = _EFFORTS[-1]


def plan_ladder(examples: Examples, settings: TrainingSettings, sketch: bool = False) -> list[Rung]:
    """A coarse stage, then normal ones, and to end with a fine one, or from five stages on two.

    The real-time stages are small for any data, and the rest grow with it. A `sketch` has the same
    shape, for much less work.
    """

    def rung(zoom: int, certainty: int, trees: int) -> Rung:
        effort = _EFFORTS[1 + (size > 0) - sketch]
        batches = settings.trees or _BATCHES[size] // (1 + sketch)
        return Rung(zoom, certainty, settings.trees or trees, batches, effort)

    size = bisect(_SIZES, examples.class_pixels.sum() / (MOST_CELLS * CELL**2))
    count = settings.stages or _FEWEST_STAGES + size
    rungs = [rung(COARSE if count > 1 else NORMAL, 255, _QUICK_TREES)]
    for index in range(1, count):
        if index < REALTIME_STAGES:
            rungs.append(rung(NORMAL, _QUICK_CERTAINTY, _QUICK_TREES))
        elif index + 1 == count:
            rungs.append(rung(FINE, _CERTAINTY, _LAST_TREES << size))
        elif index + 2 == count and index > REALTIME_STAGES:
            rungs.append(rung(FINE, _CERTAINTY, _LAST_TREES << size >> 1))
        else:
            rungs.append(rung(NORMAL, _CERTAINTY, _MIDDLE_TREES))
    return rungs
