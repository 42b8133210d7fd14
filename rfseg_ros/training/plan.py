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
    Effort(192, 400, 32, 1600, 12000),
    Effort(640, 200, 64, 800, 48000),
)


class Rung(NamedTuple):
    """A stage that is yet to be trained."""

    zoom: int
    certainty: int
    trees: int
    batches: int  # of the refit
    effort: Effort = _EFFORTS[-1]


def plan_ladder(examples: Examples, settings: TrainingSettings, sketch: bool = False) -> list[Rung]:
    """A coarse stage, then normal ones, and from three stages on a fine one to end with.

    The real-time stages are small for any data. The rest grow with it, and each normal one doubles,
    since a stage gains little unless it outweighs the one before. A `sketch` has the same
    shape, for much less work.
    """

    def rung(zoom: int, certainty: int, trees: int) -> Rung:
        batches = max(trees, _BATCHES * (size + 1))
        effort = _EFFORTS[1 + (size > 0) - sketch]
        return Rung(zoom, certainty, settings.trees or trees, settings.trees or batches, effort)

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
