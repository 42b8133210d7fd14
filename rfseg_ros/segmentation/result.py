"""What both segmenters return."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rfseg_ros.forests.model import UNLABELED
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.painting import (
    paint_confidence,
    paint_labels,
    paint_plain_confidence,
    paint_plain_labels,
    to_frame_size,
)


class Result:
    """One frame's segmentation. It owns its arrays, so later frames leave it as it is."""

    def __init__(
        self,
        labels: Array,
        confidence: Callable[[], Array],
        shape: tuple[int, ...],
        min_confidence: float,
    ) -> None:
        """Takes canvases, as painting makes them, and the frame's shape."""
        self._paint_confidence = confidence
        if min_confidence > 0:
            doubtful = self._confidence < np.uint8(np.ceil(min_confidence * 255))
            labels = labels | doubtful * np.uint8(UNLABELED)
        self.mask: Array = to_frame_size(labels, *shape[:2])
        """uint8 [height, width]: class ids, and 255 below `min_confidence`."""

    @cached_property
    def confidence(self) -> Array:
        """uint8 [height, width]: the probability of the best class, from 0 to 255."""
        return to_frame_size(self._confidence, *self.mask.shape)

    @cached_property
    def _confidence(self) -> Array:
        return self._paint_confidence()


def interpolated_result(scores: Array, shape: tuple[int, ...], min_confidence: float) -> Result:
    """From a boosted stage's scores, with borders that run between the cells."""
    labels = paint_labels(scores)
    return Result(labels, lambda: paint_confidence(scores, labels), shape, min_confidence)


def plain_result(probabilities: Array, shape: tuple[int, ...], min_confidence: float) -> Result:
    """From a deep forest's probabilities: each pixel takes the nearest, as in the papers."""
    labels = paint_plain_labels(probabilities)
    return Result(labels, lambda: paint_plain_confidence(probabilities), shape, min_confidence)
