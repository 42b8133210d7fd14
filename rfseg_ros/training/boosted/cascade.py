"""Training a cascade, one stage after another."""

from concurrent.futures import Executor

import numpy as np

from rfseg_ros.forests.boosted.forest import BoostedForest, check_cascade_memory
from rfseg_ros.forests.boosted.oblivious_trees import Stage
from rfseg_ros.progress import Progress, prefixed
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.boosted.plan import plan_cascade
from rfseg_ros.training.boosted.stage_trainer import StageTrainer
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.folds import assign_folds


def grow_cascade(
    examples: Examples, settings: TrainingSettings, workers: Executor, progress: Progress
) -> BoostedForest:
    plan, rng = plan_cascade(examples, settings), np.random.default_rng(settings.seed)
    levels, trees = [spec.pyramid_level for spec in plan], [spec.trees for spec in plan]
    check_cascade_memory(
        examples.framing.largest_grid(examples.grid), len(examples.classes), levels, trees
    )
    stages: list[Stage] = []
    held_out: list[list[Stage]] = [[] for _ in set(assign_folds(examples.groups))]
    for number, spec in enumerate(plan, 1):
        stage_progress = prefixed(progress, f"stage {number} of {len(plan)}: ")
        trainer = StageTrainer(examples, held_out, spec, rng, workers)
        trainer.grow(settings.context and bool(stages), stage_progress)
        is_last = number == len(plan)
        stage, *copies = trainer.refit(0 if is_last else len(held_out), stage_progress)
        stages.append(stage)
        held_out = [[*earlier, copy] for earlier, copy in zip(held_out, copies, strict=False)]
    return BoostedForest(tuple(stages))
