"""Class scores: int16 log-odds, in whole vectors."""

from functools import cache

import numpy as np

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, exp, lane_max, lane_sum, load, splat, store

LANES = 16  # classes in one vector
SCORE_UNIT = 1 / 128  # the natural logarithm that one step of a score stands for
# A stage starts at most MAX_DEFICIT below zero and adds at most MAX_SCORE either way. That leaves a
# gap down to the spare lanes, which makes their probability zero.
MAX_DEFICIT, MAX_SCORE = 2048, 28000


@cache
def blank_scores(classes: int) -> Array:
    """Zero for each class, then spare lanes up to a whole vector that can never win."""
    scores = np.full(round_up(classes, LANES), np.iinfo(np.int16).min, np.int16)
    scores[:classes] = 0
    return scores


def in_lanes(by_class: Array) -> Array:
    """With the last axis padded by zeros to whole vectors."""
    padding = [(0, 0)] * (by_class.ndim - 1) + [(0, -by_class.shape[-1] % LANES)]
    return np.ascontiguousarray(np.pad(by_class, padding))


@inlined
def highest_lane(values: Array, start: int, lanes: int) -> int:
    """The highest of `lanes` values from the flat index `start` on."""
    highest = load(values, start, LANES)
    for lane in range(LANES, lanes, LANES):
        highest = max(highest, load(values, start + lane, LANES))
    return lane_max(highest)


@inlined
def _odds(scores: Array, at: int, peak: int) -> Vector:
    return exp((cast(load(scores, at, LANES), np.float32) - peak) * SCORE_UNIT)


@inlined
def softmax(scores: Array, start: int, probabilities: Array) -> None:
    """Fill float32 `probabilities` [lanes] from the scores at the flat index `start`."""
    peak = highest_lane(scores, start, len(probabilities))
    total = splat(np.float32(0), LANES)
    for lane in range(0, len(probabilities), LANES):
        odds = _odds(scores, start + lane, peak)
        store(probabilities, lane, odds)
        total += odds
    scale = np.float32(1) / lane_sum(total)
    for lane in range(0, len(probabilities), LANES):
        store(probabilities, lane, load(probabilities, lane, LANES) * scale)


@kernel
def to_probabilities(scores: Array) -> Array:
    """uint8 [rows, columns, lanes]: the probability of each class, from 0 to 255.

    Each step of `softmax` takes a whole row, so that none waits for the one before it.
    """
    rows, columns, lanes = scores.shape
    scaled, odds = np.empty(scores.shape, np.uint8), np.empty((columns, lanes), np.float32)
    peaks, scales = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for row in range(rows):
        for column in range(columns):
            peaks[column] = highest_lane(scores, (row * columns + column) * lanes, lanes)
        scales[:] = 0
        for lane in range(0, lanes, LANES):
            for column in range(columns):
                at = (row * columns + column) * lanes + lane
                store(odds, (column, lane), _odds(scores, at, peaks[column]))
            for column in range(columns):
                scales[column] += lane_sum(load(odds, (column, lane), LANES))
        for column in range(columns):
            scales[column] = np.float32(1) / scales[column]
        for lane in range(0, lanes, LANES):
            for column in range(columns):
                share = load(odds, (column, lane), LANES) * scales[column]
                store(scaled, (row, column, lane), cast(share * 255 + 0.5, np.uint8))
    return scaled
