"""Logistic regression from a patch's features to its class."""

from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array

_STEPS, _MINIBATCH, _FIRST_RATE = 300, 1024, 0.02
_MOMENTUM, _DECAY = 0.9, 0.99  # of Adam's two averages
_NEVER = -1e4  # the logit of a class without labels


class LinearHead(NamedTuple):
    weights: Array  # float32 [channels, classes]
    biases: Array

    def __call__(self, features: Array) -> Array:
        """The probabilities of the classes, in place of the last axis."""
        logits = features @ self.weights + self.biases
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)


def fit_head(
    features: Array, labels: Array, classes: int, l2: float, rng: np.random.Generator
) -> LinearHead:
    """By Adam. `features` are float32 [pixels, channels], and `l2` holds for standardised ones."""
    mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    parameters = np.zeros((features.shape[1] + 1, classes), np.float32)
    head = LinearHead(parameters[:-1], parameters[-1])
    head.biases[np.bincount(labels, minlength=classes) == 0] = _NEVER
    first, second = np.zeros_like(parameters), np.zeros_like(parameters)
    for step in range(1, _STEPS + 1):
        drawn = rng.integers(len(labels), size=_MINIBATCH)
        inputs = (features[drawn] - mean) / deviation
        errors = head(inputs)
        errors[np.arange(_MINIBATCH), labels[drawn]] -= 1
        gradient = np.vstack([inputs.T @ errors, errors.sum(axis=0)]) / _MINIBATCH
        gradient[:-1] += l2 * head.weights
        first += (1 - _MOMENTUM) * (gradient - first)
        second += (1 - _DECAY) * (gradient**2 - second)
        rate = _FIRST_RATE * (1 - step / _STEPS) / (1 - _MOMENTUM**step)
        parameters -= rate * first / (np.sqrt(second / (1 - _DECAY**step)) + 1e-8)
    weights = head.weights / deviation[:, None]
    return LinearHead(weights, head.biases - mean @ weights)
