"""What both segmenters return."""

from functools import cached_property

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.grid.blindness import Blindness
from rfseg_ros.grid.familiarity import Novelty
from rfseg_ros.grid.small_regions import remove_small_regions
from rfseg_ros.grid.upsampling import (
    Upsampled,
    look_up,
    multiply,
    to_frame_size,
    with_margin,
)
from rfseg_ros.labels import UNLABELED
from rfseg_ros.settings import MaskSettings

Shape = tuple[int, int]  # height and width


class Result:
    """One frame's segmentation. It owns its arrays, so later frames leave it as it is."""

    def __init__(
        self,
        upsampled: Upsampled,
        calibration: Array,
        shape: tuple[int, ...],
        settings: MaskSettings,
        blindness: Blindness | None,
        novelty: Novelty | None = None,
    ) -> None:
        (labels, self._upsample_confidence), self._calibration = upsampled, calibration
        self._novelty = novelty
        self.novelty = novelty.value if novelty else 0.0
        """How unlike the training images the frame is, where 1 is the limit; 0 if unknown."""
        if settings.min_confidence > 0:
            unsure = self._confidence < np.uint8(np.ceil(settings.min_confidence * 255))
            labels = labels | unsure * np.uint8(UNLABELED)
        self.mask: Array = to_frame_size(labels, *shape[:2])
        """uint8 [height, width]: class ids, and 255 where blind or below `min_confidence`."""
        self._relabelled = None
        if settings.min_region > 1:
            self._relabelled = self._remove_small_regions(settings.min_region)
        self.blindness = blindness.cause if blindness else ""
        """Why the frame, or a part of it, has no usable picture. Empty if all of it has one."""
        self.blind_share = 0.0
        """The share of the frame that is 255 for that reason, from 0 to 1."""
        self._blind = None
        if blindness:
            self.blind_share = float(blindness.cells.mean())
            padded = with_margin(blindness.cells * np.uint8(UNLABELED))
            self._blind = to_frame_size(padded, *shape[:2])
            self.mask |= self._blind

    @property
    def is_unfamiliar(self) -> bool:
        return self.novelty > 1

    @cached_property
    def confidence(self) -> Array:
        """uint8 [height, width]: the chance that the best class is right, from 0 to 255."""
        confidence = to_frame_size(self._confidence, *self.mask.shape)
        if self._relabelled is not None:  # the forest saw another class there
            confidence[self._relabelled] = 0
        if self._blind is not None:
            confidence &= ~self._blind
        return confidence

    @cached_property
    def _confidence(self) -> Array:
        look_up(padded := self._upsample_confidence(), self._calibration)
        if self._novelty and (factors := self._novelty.confidence_factors()) is not None:
            multiply(padded, factors)
        return padded

    def _remove_small_regions(self, fewest: int) -> Array:
        """Returns where the mask has changed."""
        before = self.mask.copy()
        remove_small_regions(self.mask, fewest)
        return self.mask != before


class FrameWarnings:
    """Counts the blind and the unfamiliar frames, for a warning of each at the end."""

    def __init__(self) -> None:
        self.blind = self.unfamiliar = self._frames = 0
        self._first_blind = self._first_unfamiliar = ""

    def add(self, name: str, result: Result) -> None:
        self._frames += 1
        if result.blindness:
            self.blind += 1
            self._first_blind = self._first_blind or f"{name}, where {result.blindness}"
        elif result.is_unfamiliar:
            self.unfamiliar += 1
            self._first_unfamiliar = self._first_unfamiliar or name

    def warn(self) -> None:
        if self.blind:
            warn(
                f"{self.blind} frames are wholly or partly 255, as the camera was blind;"
                f" the first is {self._first_blind}"
            )
        if self.unfamiliar:
            warn(
                f"{self.unfamiliar} of {self._frames} frames are unlike the model's training"
                f" images, so their masks may be wrong; the first is {self._first_unfamiliar}"
            )
