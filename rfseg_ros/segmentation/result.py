"""What both segmenters return."""

from functools import cached_property

import numpy as np

from rfseg_ros.forests.model import UNLABELED
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.painting import paint_confidence, paint_labels, to_frame_size


class Result:
    """One frame's segmentation. It owns its arrays, so later frames leave it as it is."""

    def __init__(self, scores: Array, height: int, width: int, min_confidence: float) -> None:
        self._scores = scores
        self._labels = labels = paint_labels(scores)
        if min_confidence > 0:
            doubtful = self._confidence < np.uint8(np.ceil(min_confidence * 255))
            labels = labels | doubtful * np.uint8(UNLABELED)
        self.mask: Array = to_frame_size(labels, height, width)
        """uint8 [height, width]: class ids, and 255 below `min_confidence`."""

    @cached_property
    def confidence(self) -> Array:
        """uint8 [height, width]: the probability of the best class, from 0 to 255."""
        return to_frame_size(self._confidence, *self.mask.shape)

    @cached_property
    def _confidence(self) -> Array:
        return paint_confidence(self._scores, self._labels)
