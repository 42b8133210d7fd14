"""What both segmenters return."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rfseg_ros.forests.model import UNLABELED
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.blindness import Blindness
from rfseg_ros.segmentation.painting import (
    look_up,
    paint_confidence,
    paint_labels,
    paint_plain_confidence,
    paint_plain_labels,
    plain_canvas,
    to_frame_size,
)
from rfseg_ros.segmentation.specks import remove_specks
from rfseg_ros.settings import MaskSettings

Canvases = tuple[Array, Callable[[], Array]]  # the labels, and how to get the raw confidence


class Result:
    """One frame's segmentation. It owns its arrays, so later frames leave it as it is."""

    def __init__(
        self,
        canvases: Canvases,
        calibration: Array,
        shape: tuple[int, ...],
        settings: MaskSettings,
        blindness: Blindness | None,
    ) -> None:
        (labels, self._paint_confidence), self._calibration = canvases, calibration
        if settings.min_confidence > 0:
            doubtful = self._confidence < np.uint8(np.ceil(settings.min_confidence * 255))
            labels = labels | doubtful * np.uint8(UNLABELED)
        self.mask: Array = to_frame_size(labels, *shape[:2])
        """uint8 [height, width]: class ids, and 255 where blind or below `min_confidence`."""
        self._relabelled = None
        if settings.min_region > 1:
            before = self.mask.copy()
            remove_specks(self.mask, settings.min_region)
            self._relabelled = self.mask != before
        self.blindness = blindness.cause if blindness else ""
        """Why the frame, or a part of it, has no usable picture. Empty if all of it has one."""
        self.blind_share = 0.0
        """The share of the frame that is 255 for that reason, from 0 to 1."""
        self._blind = None
        if blindness:
            self.blind_share = float(blindness.cells.mean())
            canvas = plain_canvas(blindness.cells * np.uint8(UNLABELED))
            self._blind = to_frame_size(canvas, *shape[:2])
            self.mask |= self._blind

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
        look_up(canvas := self._paint_confidence(), self._calibration)
        return canvas


def interpolated_canvases(scores: Array) -> Canvases:
    """From a boosted stage's scores, with borders that run between the cells."""
    labels = paint_labels(scores)
    return labels, partial(paint_confidence, scores, labels)


def plain_canvases(probabilities: Array) -> Canvases:
    """From a deep forest's probabilities: each pixel takes the nearest, as in the papers."""
    return paint_plain_labels(probabilities), partial(paint_plain_confidence, probabilities)


def blank_canvases() -> Canvases:
    """For a frame that the forest has not looked at."""
    return plain_canvas(np.full((1, 1), UNLABELED)), partial(plain_canvas, np.zeros((1, 1)))
