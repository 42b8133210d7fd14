"""Slow and obvious versions of what more than one test needs."""

import numpy as np

from rfseg_ros.forests.deep import box_features as boxes
from rfseg_ros.grid.feature_maps import BORDER
from rfseg_ros.grid.scores import SCORE_UNIT


def feature_offset(maps, map_index, down, inwards):
    rows, columns = np.indices(maps.grid)
    columns += np.where(maps.is_local | (columns < maps.grid.columns // 2), inwards, -inwards)
    return maps.values[map_index, BORDER + down + rows, BORDER + columns].astype(int)


def leaf_numbers(stage, maps):
    """[rows, columns, trees]"""
    numbers = np.zeros((*maps.grid, len(stage.leaves)), int)
    for tree, levels in enumerate(stage.feature_offsets):
        for (first, second), threshold in zip(levels, stage.thresholds[tree], strict=True):
            passed = feature_offset(maps, *first) - feature_offset(maps, *second) > threshold
            numbers[..., tree] = 2 * numbers[..., tree] + passed
    return numbers


def stage_scores(stage, maps):
    return stage.leaves[np.arange(len(stage.leaves)), leaf_numbers(stage, maps)].sum(axis=2)


def softmax(scores):
    odds = np.exp((scores - scores.max(axis=-1, keepdims=True).astype(float)) * SCORE_UNIT)
    return odds / odds.sum(axis=-1, keepdims=True)


def blur(map_index, row_step, column_step):
    for axis, step in (1, column_step), (0, row_step):
        places = np.arange(map_index.shape[axis])
        before, after = (map_index.take(places + way, axis, mode="clip") for way in (-step, step))
        map_index = ((before + after + 1) // 2 + map_index + 1) // 2
    return map_index


def doubled(values):
    """Bilinear interpolation of the first two axes."""
    for axis in 0, 1:
        places = np.arange(2 * values.shape[axis])
        near, far = places // 2, places // 2 + np.where(places % 2, 1, -1)
        values = 0.75 * values.take(near, axis) + 0.25 * values.take(far, axis, mode="clip")
    return values


def channel_values(integrals):
    """The padded channels back from their integral images."""
    return np.diff(np.diff(integrals.values, axis=1), axis=2).astype(int)


def box_feature(channels, window, y, x, operation, channel_pair, box_pair):
    y, x = y >> -window.pyramid_level, x >> -window.pyramid_level

    def mean(channel, top, left, height, width):
        row, column = y + window.rows + int(top), x + window.columns + int(left)
        return channels[channel, row : row + int(height), column : column + int(width)].mean()

    first, second = (
        mean(channel, *box) for channel, box in zip(channel_pair, box_pair, strict=True)
    )
    if operation == boxes.DIAGONAL:
        (top, left, *size), (bottom, right, *_) = box_pair
        others = mean(channel_pair[0], top, right, *size) + mean(
            channel_pair[0], bottom, left, *size
        )
        return boxes.FEATURE_UNIT * (first + second - others)
    values = first, first - second, first + second, abs(first - second)
    return boxes.FEATURE_UNIT * values[operation]
