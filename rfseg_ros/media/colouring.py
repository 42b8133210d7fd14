"""Masks as pictures for people."""

from collections.abc import Sequence

import cv2
import numpy as np

from rfseg_ros.forests.model import LabelClass
from rfseg_ros.kernels.arrays import Array


class Palette:
    """The classes' colours. Unlabeled pixels are black."""

    def __init__(self, classes: Sequence[LabelClass]) -> None:
        self._table = np.zeros((256, 1, 3), np.uint8)
        self._table[: len(classes), 0] = [each.colour[::-1] for each in classes]

    def colour(self, mask: Array) -> Array:
        return cv2.LUT(cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), self._table)

    def overlay(self, frame: Array, mask: Array) -> Array:
        return cv2.addWeighted(frame, 0.5, self.colour(mask), 0.5, 0)
