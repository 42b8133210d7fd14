"""The shape of a cascade."""

from bisect import bisect
from typing import NamedTuple

from rfseg_ros.grid.working_image import CELL, COARSE, FINE, NORMAL
from rfseg_ros.settings import MAX_STAGES, REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.boosted.class_weights import parse_class_weights
from rfseg_ros.training.examples import MOST_CELLS, Examples

_SIZES = 50, 200  # fully labelled images' worth, from which a cascade grows by a stage
_FEWEST_STAGES = 3
_QUICK_TREES, _MIDDLE_TREES, _LAST_TREES = 96, 256, (64, 128, 256)
_NOISY_COARSE_TREES, _NOISY_LATER_TREES = 256, 192
_QUICK_EXIT_THRESHOLD, _EXIT_THRESHOLD = 216, 240  # in 255ths
_MINIBATCHES = 96, 144, 216


class Budget(NamedTuple):
    """Cells of one sample err together, so many samples with few cells each teach the most."""

    round_samples: int
    round_cells: int  # of each sample
    minibatch_samples: int
    minibatch_cells: int
    search_cells: int  # that a tree's tests are chosen on

    def for_noisy_labels(self) -> "Budget":
        """Whole regions are wrong at once, so more samples teach more than more cells."""
        return self._replace(
            minibatch_samples=self.minibatch_samples * 4 // 3,
            minibatch_cells=self.minibatch_cells // 2,
            search_cells=self.search_cells // 2,
        )


# The full budget is wasted on a few images.
_SMALL_BUDGET = Budget(64, 400, 8, 1600, 6000)
_MIDDLE_BUDGET = Budget(160, 400, 32, 1600, 12000)
_FULL_BUDGET = Budget(384, 240, 48, 1200, 40000)


class StageSpec(NamedTuple):
    """A stage that is yet to be trained."""

    pyramid_level: int
    exit_threshold: int
    trees: int
    minibatches: int  # of the refit
    budget: Budget = _FULL_BUDGET
    class_weights: tuple[float, ...] = ()  # by class id; without any, each has 1
    noisy_labels: bool = False


def plan_cascade(examples: Examples, settings: TrainingSettings) -> list[StageSpec]:
    """A coarse stage, then normal ones, and to end with a fine one, or from five stages on two.

    The real-time stages are small for any data, and the rest grow with it. For validation, the
    cascade has the shape that all examples would get, and a smaller budget. A teacher's frames
    add no stage, but many of them give the real-time stages the full budget.

    Noisy labels have no fine detail to teach, so they get no fine stage, and a larger coarse one.
    """
    size = _size_of(examples.whole_pixels or examples.own.class_pixels.sum())
    budget, minibatches = _FULL_BUDGET if size else _MIDDLE_BUDGET, _MINIBATCHES[size]
    budgets = [(budget, minibatches)] * MAX_STAGES
    if examples.whole_pixels:
        budgets = [(_MIDDLE_BUDGET if size else _SMALL_BUDGET, minibatches // 2)] * MAX_STAGES
    elif _size_of(examples.class_pixels.sum()) == len(_SIZES):
        budgets[:REALTIME_STAGES] = [(_FULL_BUDGET, _MINIBATCHES[-1])] * REALTIME_STAGES
    noisy = settings.noisy_labels
    weights = parse_class_weights(settings.class_weights, examples.classes)
    specs: list[StageSpec] = []

    def add(pyramid_level: int, exit_threshold: int, trees: int) -> None:
        budget, minibatches = budgets[len(specs)]
        budget = budget.for_noisy_labels() if noisy else budget
        trees, refits = settings.trees or trees, settings.trees or minibatches
        specs.append(
            StageSpec(pyramid_level, exit_threshold, trees, refits, budget, weights, noisy)
        )

    count = settings.stages or _FEWEST_STAGES + size
    if count > 1:
        add(COARSE, 255, _NOISY_COARSE_TREES if noisy else _QUICK_TREES)
    else:
        add(NORMAL, 255, _QUICK_TREES)
    for index in range(1, count):
        if index < REALTIME_STAGES and examples.view == "overhead":
            add(NORMAL, _EXIT_THRESHOLD, _QUICK_TREES)  # the coarse stage overlooks narrow roads
        elif index < REALTIME_STAGES:
            add(NORMAL, _QUICK_EXIT_THRESHOLD, _QUICK_TREES)
        elif noisy:
            add(NORMAL, _EXIT_THRESHOLD, _NOISY_LATER_TREES)
        elif index + 1 == count:
            add(FINE, _EXIT_THRESHOLD, _LAST_TREES[size])
        elif index + 2 == count and index > REALTIME_STAGES:
            add(FINE, _EXIT_THRESHOLD, _LAST_TREES[size] // 2)
        else:
            add(NORMAL, _EXIT_THRESHOLD, _MIDDLE_TREES)
    return specs


def _size_of(pixels: int) -> int:
    return bisect(_SIZES, pixels / (MOST_CELLS * CELL**2))
