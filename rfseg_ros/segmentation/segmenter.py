"""The real-time segmenter."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rfseg_ros.forests.boosted import StageScorer
from rfseg_ros.forests.model import UNLABELED, Model
from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.scores import blank_scores
from rfseg_ros.forests.working_image import WorkingImage
from rfseg_ros.kernels.arrays import Array, aligned_zeros
from rfseg_ros.segmentation.painting import paint_confidence, paint_labels, to_frame_size
from rfseg_ros.segmentation.propagation import Propagation
from rfseg_ros.segmentation.quadtree import find_superpixels
from rfseg_ros.segmentation.smoothing import spread_scores
from rfseg_ros.settings import SegmenterSettings

LARGEST_BLOCK = 8  # cells a side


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


class Segmenter:
    """Labels the frames of one camera on the calling thread. Keywords are `SegmenterSettings`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        self.model = model
        self.settings = SegmenterSettings(**settings)
        self.after_step: Callable[[str], None] = lambda _: None
        """Called with each step's name as it ends, for timing."""
        self.classified_share = 0.0
        """The share of the last frame's cells that went through the forest."""
        self._image = WorkingImage(model.grid)
        self._planes = Planes(model.grid)
        self._forest = StageScorer(model.stages[0], self._planes)
        self._propagation = Propagation(model.grid)
        lanes = len(blank_scores(len(model.classes)))
        self._scores = aligned_zeros((*model.grid, lanes), np.int16)

    def segment(self, frame: Array) -> Result:
        """Label a uint8 BGR frame [height, width, 3] of any size."""
        settings, image = self.settings, self._image
        previous_shape = image.frame_shape
        image.fill(frame)
        if frame.shape != previous_shape or not settings.propagation:
            self.reset()
        self.after_step("resample")

        largest = LARGEST_BLOCK if settings.quadtree else 1
        superpixels = find_superpixels(image.pixels, image.grid, largest, settings.max_variance)
        self.after_step("quadtree")

        stale = self._propagation.advance(
            superpixels, settings.max_intensity_change, settings.refresh_period
        )
        self.classified_share = np.count_nonzero(stale) / stale.size
        self.after_step("propagation")

        self._planes.fill(image.pixels)
        self.after_step("channels")

        self._forest.score(stale, self._scores)
        self.after_step("forest")

        scores = spread_scores(self._scores, superpixels.owners, settings.smoothing)
        self.after_step("smoothing")

        result = Result(scores, frame.shape[0], frame.shape[1], settings.min_confidence)
        self.after_step("painting")
        return result

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame does not wait for that."""
        _ = self.segment(np.zeros((1, 1, 3), np.uint8)).confidence
        self.reset()

    def reset(self) -> None:
        """Forget the previous frame."""
        self._propagation.reset()
