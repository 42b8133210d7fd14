"""Finding the classes that shrinking the images has made too thin to learn."""

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.labels import UNLABELED
from rfseg_ros.training.disk_cache import evenly_spaced
from rfseg_ros.training.examples import Examples, count_labels

LEAST_WIDTH = 7  # working pixels, or nearly two cells
_MOST_THIN = 1 / 3  # of a class's pixels
_NOTICEABLE = 0.85  # the shrinkage from which more resolution would help
_MOST_IMAGES = 25


def warn_of_thin_classes(examples: Examples) -> None:
    if examples.shrinkage > _NOTICEABLE or not examples.framing.keeps_proportions:
        return
    shares = zip(examples.classes, thin_shares(examples), strict=True)
    if names := [repr(each.name) for each, share in shares if share > _MOST_THIN]:
        warn(
            f"at {examples.shrinkage:.0%} of the images' resolution, much of {', '.join(names)} is"
            f" under {LEAST_WIDTH} pixels wide, which is too thin to learn well; set a larger"
            " --size, or a --scale of up to 1"
        )


def thin_shares(examples: Examples) -> Array:
    """Of each class's pixels, those that lie in no disc without another class.

    Unlabeled pixels may be of any class, so a scribble is not thin.
    """
    classes = len(examples.classes)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (LEAST_WIDTH, LEAST_WIDTH))
    thin, total = np.zeros(classes), np.zeros(classes)
    for _, labels in evenly_spaced(examples.pairs, _MOST_IMAGES):
        pixels = count_labels(labels, classes)
        total += pixels
        for label in np.flatnonzero(pixels):
            is_own = labels == label
            room = (is_own | (labels == UNLABELED)).view(np.uint8)
            thin[label] += np.count_nonzero(is_own > cv2.morphologyEx(room, cv2.MORPH_OPEN, disc))
    return thin / np.maximum(total, 1)
