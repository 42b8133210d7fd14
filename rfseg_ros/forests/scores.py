"""Class scores: int16 log-odds, in whole vectors."""

import numpy as np

from rfseg_ros.kernels.arrays import Array, round_up
from rfseg_ros.kernels.compiler import inlined
from rfseg_ros.kernels.vector import cast, exp, lane_max, lane_sum, load, splat, store

LANES = 16  # classes in one vector
SCORE_UNIT = 1 / 128  # the natural logarithm that one step of a score stands for
MAX_SCORE = 30000  # leaves a gap down to the spare lanes, which makes their probability zero


def blank_scores(classes: int) -> Array:
    """Zero for each class, then spare lanes up to a whole vector that can never win."""
    scores = np.full(round_up(classes, LANES), np.iinfo(np.int16).min, np.int16)
    scores[:classes] = 0
    return scores


@inlined
def softmax(scores: Array, start: int, probabilities: Array) -> None:
    """Fill float32 `probabilities` [lanes] from the scores at the flat index `start`."""
    highest = load(scores, start, LANES)
    for lane in range(LANES, len(probabilities), LANES):
        highest = max(highest, load(scores, start + lane, LANES))
    peak = lane_max(highest)
    total = splat(np.float32(0), LANES)
    for lane in range(0, len(probabilities), LANES):
        odds = exp((cast(load(scores, start + lane, LANES), np.float32) - peak) * SCORE_UNIT)
        store(probabilities, lane, odds)
        total += odds
    scale = np.float32(1) / lane_sum(total)
    for lane in range(0, len(probabilities), LANES):
        store(probabilities, lane, load(probabilities, lane, LANES) * scale)
