"""Fitting a model to examples, by any method."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from rfseg_ros.forests.deep.quadtree_forest import PAPER_GRID
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.protocol import Forest
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.boosted.cascade import grow_cascade
from rfseg_ros.training.deep.context_forest import grow_context_forest
from rfseg_ros.training.deep.quadtree_forest import grow_quadtree_forest
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.familiarity import fit_familiarity
from rfseg_ros.training.workers import all_cores


class Method(NamedTuple):
    grow: Callable[[Examples, TrainingSettings, Executor, Progress], Forest]
    grid: Grid | None = None  # of the model, if it is not that of the examples


METHODS = {
    "boosted": Method(grow_cascade),
    "quadtree": Method(grow_quadtree_forest, grid=PAPER_GRID),
    "context": Method(grow_context_forest),
}


def fit(
    examples: Examples, settings: TrainingSettings, notes: str = "", progress: Progress = quietly
) -> Model:
    """An uncalibrated model, fitted on all cores. A seed gives one model on any number of them."""
    method = METHODS[settings.method]
    with all_cores() as workers:
        forest = method.grow(examples, settings, workers, progress)
    grid = method.grid or examples.grid
    fingerprints = [each for each in (examples.fingerprints, examples.sources) if each is not None]
    return Model(
        examples.classes,
        grid,
        forest,
        notes,
        in_colour=examples.in_colour,
        low_texture=examples.low_texture(grid),
        familiarity=fit_familiarity(examples, grid),
        fingerprints=np.vstack(fingerprints),
        framing=examples.framing,
        view=examples.view,
    )
