"""Class scores: int16 log-odds, in whole vectors."""

import numpy as np

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import cast, exp, lane_max, lane_sum, load, splat, store

LANES = 16  # classes in one vector
SCORE_UNIT = 1 / 128  # the natural logarithm that one step of a score stands for
# A stage starts at most MAX_DEFICIT below zero and adds at most MAX_SCORE either way. That leaves a
# gap down to the spare lanes, which makes their probability zero.
MAX_DEFICIT, MAX_SCORE = 2048, 28000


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
def softmax(scores: Array, start: int, probabilities: Array) -> None:
    """Fill float32 `probabilities` [lanes] from the scores at the flat index `start`."""
    peak = highest_lane(scores, start, len(probabilities))
    total = splat(np.float32(0), LANES)
    for lane in range(0, len(probabilities), LANES):
        odds = exp((cast(load(scores, start + lane, LANES), np.float32) - peak) * SCORE_UNIT)
        store(probabilities, lane, odds)
        total += odds
    scale = np.float32(1) / lane_sum(total)
    for lane in range(0, len(probabilities), LANES):
        store(probabilities, lane, load(probabilities, lane, LANES) * scale)


@kernel
def to_probabilities(scores: Array) -> Array:
    """uint8 [rows, columns, lanes]: the probability of each class, from 0 to 255."""
    lanes = scores.shape[2]
    scaled = np.empty(scores.shape, np.uint8)
    probabilities = np.empty(lanes, np.float32)
    for start in range(0, scores.size, lanes):
        softmax(scores, start, probabilities)
        for lane in range(0, lanes, LANES):
            rounded = cast(load(probabilities, lane, LANES) * 255 + 0.5, np.uint8)
            store(scaled, start + lane, rounded)
    return scaled
