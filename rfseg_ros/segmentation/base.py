"""What both segmenters share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.working_image import WorkingImage, check_frame_size
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.blindness import BlindCheck, Blindness
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import MaskSettings

Group = TypeVar("Group", bound=MaskSettings)


class BaseSegmenter(ABC, Generic[Group]):
    def __init__(self, model: Model, settings: Group) -> None:
        self.model = model
        self._refuse_unused(settings)
        self._settings = settings
        self._blind_check = BlindCheck(model.grid, model.low_texture)
        # Once glibc has freed a block this large, it keeps smaller ones for the next frame.
        np.empty(16 << 20, np.uint8)

    @property
    def settings(self) -> Group:
        """May be replaced between frames, if only settings that a running node takes differ."""
        return self._settings

    @settings.setter
    def settings(self, settings: Group) -> None:
        for each in settings.describe():
            if not each.live and getattr(settings, each.name) != getattr(self._settings, each.name):
                raise InputError(f"{each.name} can only be set when a segmenter is made")
        self._refuse_unused(settings)
        self._settings = settings

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame or change of settings waits for it."""
        chosen = self._settings
        self._settings = replace(chosen, smoothing=True, min_region=2, blind_check=False)
        for result in self._results_of(np.zeros((1, 1, 3), np.uint8)):
            _ = result.confidence
        self._settings = chosen
        self._blind_check.warm_up()

    def _find_blindness(self, image: WorkingImage) -> Blindness | None:
        return self._blind_check(image) if self._settings.blind_check else None

    @abstractmethod
    def _refuse_unused(self, settings: Group) -> None:
        """Raise if a setting is changed that has no effect on this model."""

    @abstractmethod
    def _results_of(self, frame: Array) -> Iterable[Result]:
        """Without remembering the frame."""


def mask_shape(frame: Array, wanted: tuple[int, int] | None) -> tuple[int, int]:
    height, width = wanted or frame.shape[:2]
    check_frame_size(width, height)
    return height, width
