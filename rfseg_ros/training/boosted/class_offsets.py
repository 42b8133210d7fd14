"""Correcting how readily a stage says each class, after it has learnt from a teacher.

A teacher draws some classes too wide and others too thin, and the forest copies that. So each
class's score gets the offset that suits the user's own labels best.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.oblivious_trees import Stage, leaf_limit
from rfseg_ros.forests.boosted.scorers import BoostedAnytimeScorer
from rfseg_ros.grid.scores import SCORE_UNIT
from rfseg_ros.grid.working_image import CELL, Grid, Window
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.training.disk_cache import evenly_spaced
from rfseg_ros.training.examples import Examples, is_sparse

_STEPS = 0.4, 0.4, 0.2, 0.1  # natural logarithms; their sum bounds an offset
_MOST_IMAGES, _MOST_SCORES = 40, 2_000_000


def fit_offsets(labelled: Examples, stages: Sequence[Stage], progress: Progress = quietly) -> Array:
    """For the last stage, in its scores. Scribbles say nothing of where a class ends."""
    classes, scores, truths = len(labelled.classes), [], []
    pairs = evenly_spaced(labelled.pairs, _MOST_IMAGES)
    for image, labels in progress(pairs, "fitting offsets"):
        if is_sparse(labels):
            continue
        grid = Grid(*(side // CELL for side in labels.shape))
        scorer = BoostedAnytimeScorer(grid, stages)
        scorer.resample(image, Window.all_of(grid))
        for index in range(len(stages)):
            list(scorer.run_stage(index))
        side = len(labels) // len(scorer.scores)
        centres = labels[side // 2 :: side, side // 2 :: side]
        cells = np.flatnonzero(centres != UNLABELED)
        cells = cells[:: 1 + len(cells) * classes * len(pairs) // _MOST_SCORES]
        scores.append(scorer.smoothed_scores().reshape(centres.size, -1)[cells, :classes])
        truths.append(centres.ravel()[cells])
    if not scores:
        return np.zeros(classes, int)
    return best_offsets(np.concatenate(scores), np.concatenate(truths))


def best_offsets(scores: Array, labels: Array) -> Array:
    """Raise the mIoU of scores [cells, classes] by changing one class at a time."""
    classes = scores.shape[1]
    offsets, pixels = np.zeros(classes, np.int32), np.bincount(labels, minlength=classes)

    def miou(trial: Array) -> float:
        found = (scores + trial).argmax(axis=1)
        right = np.bincount(found[found == labels], minlength=classes)
        unions = pixels + np.bincount(found, minlength=classes) - right
        return float(np.mean(right[pixels > 0] / unions[pixels > 0]))

    for step in _STEPS:
        for change in np.eye(classes, dtype=np.int32)[pixels > 0] * round(step / SCORE_UNIT):
            offsets = max(offsets, offsets - change, offsets + change, key=miou)
    return offsets


def with_offsets(stage: Stage, offsets: Array) -> Stage:
    """Each tree takes a share, as far as its leaves have room."""
    trees = len(stage.leaves)
    shares = (offsets + np.arange(trees)[:, None]) // trees
    limit = leaf_limit(trees)
    return replace(
        stage, leaves=(stage.leaves + shares[:, None]).clip(-limit, limit).astype(np.int8)
    )
