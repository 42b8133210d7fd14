"""The part of a camera's view that is never labelled, such as the vehicle's own bonnet."""

from pathlib import Path

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import read_image
from rfseg_ros.labels import UNLABELED


class IgnoreMask:
    """The white part of a picture, stretched to any size."""

    def __init__(self, path: str) -> None:
        if path and not Path(path).expanduser().is_file():
            raise InputError(f"ignore_mask names no file: {path}")
        self.where: Array | None = None
        """As a bool image."""
        if path:
            self.where = read_image(Path(path).expanduser(), cv2.IMREAD_GRAYSCALE) > 127
        self._stretched: Array = np.zeros((0, 0), np.uint8)

    def unlabel(self, mask: Array) -> Array:
        return mask if self.where is None else mask | self._at_size(self.where, mask)

    def zero(self, confidence: Array) -> Array:
        if self.where is None:
            return confidence
        return cv2.subtract(confidence, self._at_size(self.where, confidence))

    def _at_size(self, where: Array, like: Array) -> Array:
        if self._stretched.shape != like.shape:
            picture = where * np.uint8(UNLABELED)
            self._stretched = cv2.resize(
                picture, like.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
            )
        return self._stretched
