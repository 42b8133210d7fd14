"""Slow and obvious versions of what more than one test needs."""

import numpy as np

from rfseg_ros.forests.planes import BORDER
from rfseg_ros.forests.scores import SCORE_UNIT


def probe(planes, plane, down, right):
    rows, columns = planes.grid
    return planes.values[plane, BORDER + down :, BORDER + right :][:rows, :columns].astype(int)


def leaf_numbers(stage, planes):
    """[rows, columns, trees]"""
    numbers = np.zeros((*planes.grid, len(stage.leaves)), int)
    for tree, levels in enumerate(stage.probes):
        for (first, second), threshold in zip(levels, stage.thresholds[tree], strict=True):
            passed = probe(planes, *first) - probe(planes, *second) > threshold
            numbers[..., tree] = 2 * numbers[..., tree] + passed
    return numbers


def stage_scores(stage, planes):
    return stage.leaves[np.arange(len(stage.leaves)), leaf_numbers(stage, planes)].sum(axis=2)


def softmax(scores):
    odds = np.exp((scores - scores.max(axis=-1, keepdims=True).astype(float)) * SCORE_UNIT)
    return odds / odds.sum(axis=-1, keepdims=True)
