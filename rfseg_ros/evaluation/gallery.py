"""The images that a model does best and worst on."""

from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.labels import UNLABELED
from rfseg_ros.segmentation.result import Result

_EACH_END = 4
_LONGEST_SIDE = 480


class Exhibit(NamedTuple):
    name: str
    accuracy: float  # percent
    image: Array
    truth: Array
    mask: Array


class Gallery:
    """Keeps small copies, and only of the images that lead so far."""

    def __init__(self) -> None:
        self._kept: list[Exhibit] = []

    def add(self, name: str, image: Array, truth: Array, result: Result) -> None:
        mask = result.mask
        if not (labelled := truth != UNLABELED).any():
            return
        accuracy = 100 * np.count_nonzero(labelled & (truth == mask)) / np.count_nonzero(labelled)
        scale = min(_LONGEST_SIDE / max(mask.shape), 1)
        size = [max(round(side * scale), 1) for side in mask.shape[::-1]]
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        ids = (cv2.resize(each, size, interpolation=cv2.INTER_NEAREST) for each in (truth, mask))
        self._kept.append(Exhibit(name, float(accuracy), small, *ids))
        self._kept.sort(key=lambda each: each.accuracy)
        del self._kept[_EACH_END:-_EACH_END]

    def worst(self) -> list[Exhibit]:
        return self._kept[: (len(self._kept) + 1) // 2]

    def best(self) -> list[Exhibit]:
        return self._kept[len(self.worst()) :][::-1]
