"""What both segmenters share: a ladder to climb, and the way from its scores to a result."""

from abc import ABC, abstractmethod

import numpy as np

from rfseg_ros.forests.boosted import StageScorer
from rfseg_ros.forests.ladder import Ladder
from rfseg_ros.forests.model import Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.result import Result
from rfseg_ros.segmentation.smoothing import smooth
from rfseg_ros.settings import MaskSettings


class BaseSegmenter(ABC):
    settings: MaskSettings

    def __init__(self, model: Model, stages: int) -> None:
        self.model = model
        self._stages = [StageScorer(stage, model.grid) for stage in model.stages[:stages]]
        self.ladder = Ladder(model.grid, len(model.classes), {each.zoom for each in self._stages})
        # Once glibc has freed a block this large, it keeps smaller ones for the next frame.
        np.empty(16 << 20, np.uint8)

    @abstractmethod
    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame does not wait for that."""

    def _finish(self, scores: Array, height: int, width: int) -> Result:
        scores = smooth(scores, self.ladder.planes) if self.settings.smoothing else scores.copy()
        self.ladder.after_step("smoothing")
        return Result(scores, height, width, self.settings.min_confidence)
