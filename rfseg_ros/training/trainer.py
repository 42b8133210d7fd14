"""Training a model by any method."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.footprint import check_ladder
from rfseg_ros.forests.low_texture import LowTexture
from rfseg_ros.forests.model import Model
from rfseg_ros.segmentation.blindness import BlindCheck
from rfseg_ros.segmentation.quadtree import PAPER_GRID
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.context_forest import grow_context_forest
from rfseg_ros.training.examples import Examples, Progress, quietly
from rfseg_ros.training.folds import assign_folds
from rfseg_ros.training.plan import Rung, plan_ladder
from rfseg_ros.training.quadtree_forest import grow_quadtree_forest
from rfseg_ros.training.stage_trainer import StageTrainer


def train(
    examples: Examples,
    settings: TrainingSettings,
    notes: str = "",
    progress: Progress = quietly,
    sketch_of: Examples | None = None,
) -> Model:
    """Train on all cores. The same seed gives the same model on any number of them.

    With `sketch_of`, the model is a quick one of the shape that those examples would get.
    """
    workers, classes = ThreadPoolExecutor(os.cpu_count()), examples.classes
    grid = PAPER_GRID if settings.method == "quadtree" else examples.grid
    low_texture = BlindCheck(grid, LowTexture()).sample(image for image, _ in examples.pairs)
    as_model = partial(
        Model, classes, grid, notes=notes, in_colour=examples.in_colour, low_texture=low_texture
    )
    try:
        job = examples, settings, workers, progress
        if settings.method == "quadtree":
            return as_model(grow_quadtree_forest(*job))
        if settings.method == "context":
            return as_model(grow_context_forest(*job))
        plan = plan_ladder(sketch_of or examples, settings, sketch=bool(sketch_of))
        check_ladder(examples.grid, len(classes), [(rung.zoom, rung.trees) for rung in plan])
        return as_model(_grow_ladder(plan, *job))
    finally:
        workers.shutdown(cancel_futures=True)


def _grow_ladder(
    plan: list[Rung],
    examples: Examples,
    settings: TrainingSettings,
    workers: Executor,
    progress: Progress,
) -> tuple[Stage, ...]:
    def stage_progress(items: Iterable[Any], task: str) -> Iterable[Any]:
        return progress(items, f"stage {len(stages) + 1} of {len(plan)}: {task}")

    rng = np.random.default_rng(settings.seed)
    stages: list[Stage] = []
    held_out: list[list[Stage]] = [[] for _ in set(assign_folds(len(examples.pairs)))]
    for rung in plan:
        trainer = StageTrainer(examples, held_out, rung, rng, workers)
        trainer.grow(settings.context and bool(stages), stage_progress)
        is_last = len(stages) + 1 == len(plan)
        stage, *copies = trainer.refit(0 if is_last else len(held_out), stage_progress)
        stages.append(stage)
        held_out = [[*earlier, copy] for earlier, copy in zip(held_out, copies, strict=False)]
    return tuple(stages)
