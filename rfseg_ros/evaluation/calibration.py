"""How well confidence foretells being right, and the table that makes it do so."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.evaluation.counting import count_pairs
from rfseg_ros.labels import UNLABELED

_BINS = 16
_LEVELS = np.arange(256)
_CLAIMS = (_LEVELS + 0.5) / 256
_PRIOR = 0.01  # the share of made-up pixels that are as right as they claim; it keeps a fit finite
_NEWTON_STEPS = 50


def count_outcomes(truth: Array, mask: Array, confidence: Array) -> Array:
    """[2, 256]: the wrong and the right pixels at each confidence, of those that both label."""
    is_unlabeled = (truth == UNLABELED) | (mask == UNLABELED)
    outcomes = (truth == mask).view(np.uint8) | is_unlabeled * np.uint8(2)
    return count_pairs(outcomes, confidence)[:2]


def calibration_error(outcomes: Array) -> float:
    """The mean gap in percent between confidence and accuracy, over equal ranges of confidence."""
    pixels = outcomes.sum(axis=0)
    gaps = (pixels * _LEVELS / 255 - outcomes[1]).reshape(_BINS, -1).sum(axis=1)
    return float(100 * abs(gaps).sum() / max(pixels.sum(), 1))


def fit_calibration(outcomes: Array) -> Array:
    """uint8 [256]: the chance of being right at each confidence, by Platt's logistic scaling."""
    wrong, right = outcomes / outcomes.sum() + _PRIOR / 256 * np.array([1 - _CLAIMS, _CLAIMS])
    inputs = np.stack([np.log(_CLAIMS / (1 - _CLAIMS)), np.ones(256)])
    weights = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-weights @ inputs))
        gradient = inputs @ (chances * (wrong + right) - right)
        hessian = inputs * (chances * (1 - chances) * (wrong + right)) @ inputs.T
        weights -= np.linalg.solve(hessian, gradient)
    if weights[0] < 0:  # confidence says nothing, or worse
        chances[:] = right.sum() / (wrong + right).sum()
    return np.rint(255 * chances).astype(np.uint8)
