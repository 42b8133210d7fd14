"""Training a model by any method."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.model import Model
from rfseg_ros.segmentation.quadtree import PAPER_GRID
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.context_forest import grow_context_forest
from rfseg_ros.training.examples import Examples, Progress, quietly
from rfseg_ros.training.folds import assign_folds
from rfseg_ros.training.plan import plan_ladder
from rfseg_ros.training.quadtree_forest import grow_quadtree_forest
from rfseg_ros.training.stage_trainer import StageTrainer


def train(
    examples: Examples,
    settings: TrainingSettings,
    notes: str = "",
    progress: Progress = quietly,
) -> Model:
    """Train on all cores. The same seed gives the same model on any number of them."""
    workers, classes = ThreadPoolExecutor(os.cpu_count()), examples.classes
    try:
        job = examples, settings, workers, progress
        if settings.method == "quadtree":
            return Model(classes, PAPER_GRID, grow_quadtree_forest(*job), notes)
        grow = grow_context_forest if settings.method == "context" else _grow_ladder
        return Model(classes, examples.grid, grow(*job), notes)
    finally:
        workers.shutdown(cancel_futures=True)


def _grow_ladder(
    examples: Examples, settings: TrainingSettings, workers: Executor, progress: Progress
) -> tuple[Stage, ...]:
    def stage_progress(items: Iterable[Any], task: str) -> Iterable[Any]:
        return progress(items, f"stage {len(stages) + 1} of {len(plan)}: {task}")

    plan, rng = plan_ladder(examples, settings), np.random.default_rng(settings.seed)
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
