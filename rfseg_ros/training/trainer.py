"""Training a model, stage by stage."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.model import Model
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.examples import Examples, Progress, quietly
from rfseg_ros.training.folds import assign_folds
from rfseg_ros.training.plan import plan_ladder
from rfseg_ros.training.stage_trainer import StageTrainer


def train(
    examples: Examples,
    settings: TrainingSettings,
    notes: str = "",
    progress: Progress = quietly,
) -> Model:
    """Train on all cores. The same seed gives the same model on any number of them."""

    def stage_progress(items: Iterable[Any], task: str) -> Iterable[Any]:
        return progress(items, f"stage {len(stages) + 1} of {len(plan)}: {task}")

    plan, rng = plan_ladder(examples, settings), np.random.default_rng(settings.seed)
    stages: list[Stage] = []
    held_out: list[list[Stage]] = [[] for _ in set(assign_folds(len(examples.pairs)))]
    workers = ThreadPoolExecutor(os.cpu_count())
    try:
        for rung in plan:
            trainer = StageTrainer(examples, held_out, rung, rng, workers)
            trainer.grow(settings.context and bool(stages), stage_progress)
            is_last = len(stages) + 1 == len(plan)
            stage, *copies = trainer.refit(0 if is_last else len(held_out), stage_progress)
            stages.append(stage)
            held_out = [[*earlier, copy] for earlier, copy in zip(held_out, copies, strict=False)]
    finally:
        workers.shutdown(cancel_futures=True)
    return Model(examples.classes, examples.grid, tuple(stages), notes)
