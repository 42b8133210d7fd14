"""The real-time segmenter."""

from typing import Any

import numpy as np

from rfseg_ros.forests.model import Model
from rfseg_ros.forests.scores import blank_scores
from rfseg_ros.kernels.arrays import Array, aligned_zeros
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.segmentation.propagation import Propagation, renew_scores
from rfseg_ros.segmentation.quadtree import find_superpixels
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import SegmenterSettings

LARGEST_BLOCK = 8  # cells a side


class Segmenter(BaseSegmenter):
    """Labels the frames of one camera on the calling thread. Keywords are `SegmenterSettings`.

    The last stage that it takes classifies superpixels, and only those that have changed.
    """

    settings: SegmenterSettings

    def __init__(self, model: Model, **settings: Any) -> None:
        self.settings = SegmenterSettings(**settings)
        super().__init__(model, self.settings.stages)
        self.classified_share = 0.0
        """The share of the last frame's cells that went through the last stage's trees."""
        grid = model.grid.zoomed(self._stages[-1].zoom)
        self._propagation = Propagation(grid)
        self._scores = aligned_zeros((*grid, len(blank_scores(len(model.classes)))), np.int16)
        self._frame_shape: tuple[int, ...] = ()

    def segment(self, frame: Array) -> Result:
        """Label a uint8 BGR frame [height, width, 3] of any size."""
        settings, ladder, (*earlier, last) = self.settings, self.ladder, self._stages
        ladder.start(frame)
        if frame.shape != self._frame_shape or not settings.propagation:
            self.reset()
        self._frame_shape = frame.shape
        for stage in earlier:
            ladder.climb(stage)
        doubtful = ladder.prepare(last.zoom, last.certainty)

        image, largest = ladder.image, LARGEST_BLOCK if settings.quadtree else 1
        superpixels = find_superpixels(image.pixels, image.grid, largest, settings.max_variance)
        ladder.after_step("quadtree")

        stale = self._propagation.advance(
            superpixels, settings.max_intensity_change, settings.refresh_period
        )
        wanted, verdicts = stale & doubtful, np.zeros_like(self._scores)
        self.classified_share = np.count_nonzero(wanted) / wanted.size
        ladder.after_step("propagation")

        ladder.add_trees(last, wanted, verdicts)
        renew_scores(self._scores, superpixels.owners, stale, doubtful, ladder.scores, verdicts)
        ladder.after_step("propagation")

        result = self._finish(self._scores, frame.shape[0], frame.shape[1])
        ladder.after_step("painting")
        return result

    def warm_up(self) -> None:
        _ = self.segment(np.zeros((1, 1, 3), np.uint8)).confidence
        self.reset()

    def reset(self) -> None:
        """Forget the previous frame."""
        self._propagation.reset()
