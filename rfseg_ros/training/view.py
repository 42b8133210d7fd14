"""Whether the camera of the training images looks forward or down."""

from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.training.disk_cache import Selection, evenly_spaced
from rfseg_ros.training.examples import Examples, count_labels

LEAST_SHARE = 0.04  # of the labels' variation that their height explains, in a forward view
_BANDS, _MOST_IMAGES = 3, 100


class View(NamedTuple):
    name: str
    reason: str


def choose_view(examples: Examples) -> View:
    """In a forward view, each class keeps to about the same height in all images."""
    firsts = np.unique(examples.groups, return_index=True)[1]
    if len(firsts) < 2:
        return View("forward", "one scene cannot show whether a class keeps to one height")
    sample = evenly_spaced(Selection(examples.pairs, firsts), _MOST_IMAGES)
    share = share_explained([_by_band(labels, len(examples.classes)) for _, labels in sample])
    reason = f"the row of the image explains {max(share, 0):.0%} of the labels"
    if share >= LEAST_SHARE:
        return View("forward", reason)
    return View("overhead", f"{reason}, and a forward camera has at least {LEAST_SHARE:.0%}")


def share_explained(counts: list[Array]) -> float:
    """Of the variance of the classes within images, from each one's pixels [bands, classes].

    Only what different images agree on counts, so that the layout of one scene explains nothing.
    """
    joint = np.array([each / each.sum() for each in counts])
    bands, classes = joint.sum(axis=2, keepdims=True), joint.sum(axis=1, keepdims=True)
    deviations = (joint - bands * classes) / np.sqrt(np.maximum(bands, 1e-9))
    agreed = np.sum(deviations.sum(axis=0) ** 2) - np.sum(deviations**2)
    variance = np.sum(classes * (1 - classes))
    return float(agreed / ((len(counts) - 1) * variance)) if variance else 0.0


def _by_band(labels: Array, classes: int) -> Array:
    return np.array([count_labels(band, classes) for band in np.array_split(labels, _BANDS)])
