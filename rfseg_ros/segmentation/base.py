"""What both segmenters share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rfseg_ros.forests.model import Model
from rfseg_ros.forests.working_image import check_frame_size
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import MaskSettings


class BaseSegmenter(ABC):
    settings: MaskSettings
    """May be replaced between frames, if only settings that a running node takes differ."""

    def __init__(self, model: Model) -> None:
        self.model = model
        # Once glibc has freed a block this large, it keeps smaller ones for the next frame.
        np.empty(16 << 20, np.uint8)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame or change of settings waits for it."""
        chosen = self.settings
        self.settings = replace(chosen, smoothing=True, min_region=2)
        for result in self._results_of(np.zeros((1, 1, 3), np.uint8)):
            _ = result.confidence
        self.settings = chosen

    @abstractmethod
    def _results_of(self, frame: Array) -> Iterable[Result]:
        """Without remembering the frame."""


def mask_shape(frame: Array, wanted: tuple[int, int] | None) -> tuple[int, int]:
    height, width = wanted or frame.shape[:2]
    check_frame_size(width, height)
    return height, width
