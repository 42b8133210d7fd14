"""One result from those of a large frame's windows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from rfseg_ros.grid.blindness import IS_PARTLY_BLIND
from rfseg_ros.grid.working_image import Window
from rfseg_ros.labels import UNLABELED
from rfseg_ros.segmentation.result import Result, Shape
from rfseg_ros.settings import MaskSettings

Group = TypeVar("Group", bound=MaskSettings)


class StitchedResult(Result):
    """Each window is labelled and dropped in turn, so its confidence is computed at once."""

    def __init__(
        self,
        windows: Sequence[Window],
        label: Callable[[Window, Shape, Group], Result],
        shape: Shape,
        settings: Group,
    ) -> None:
        self.mask, self.confidence = np.empty(shape, np.uint8), np.empty(shape, np.uint8)
        self.novelty, self.blindness, blind_pixels = 0.0, "", 0
        for window in windows:
            outer = _in_pixels((window.rows, window.columns), window, shape)
            core = _in_pixels(window.core, window, shape)
            height, width = (max(each.stop - each.start, 1) for each in outer)
            # A window's edge could cut a small piece off a large region.
            part = label(window, (height, width), replace(settings, min_region=0))
            inner = tuple(
                slice(own.start - around.start, own.stop - around.start)
                for own, around in zip(core, outer, strict=True)
            )
            self.mask[core], self.confidence[core] = part.mask[inner], part.confidence[inner]
            self.novelty += part.novelty * self.mask[core].size / self.mask.size
            if part._blind is not None and (blind := np.count_nonzero(part._blind[inner])):
                blind_pixels, self.blindness = blind_pixels + int(blind), part.blindness
        self.blind_share = blind_pixels / self.mask.size
        if 0 < self.blind_share < 1:
            self.blindness = IS_PARTLY_BLIND
        if settings.min_region > 1:
            is_blind = (self.confidence == 0) & (self.mask == UNLABELED)
            self.confidence[self._remove_small_regions(settings.min_region)] = 0
            self.mask[is_blind] = UNLABELED


def _in_pixels(cells: Sequence[range], window: Window, shape: Shape) -> tuple[slice, ...]:
    return tuple(
        slice(round(span.start * pixels / side), round(span.stop * pixels / side))
        for span, pixels, side in zip(cells, shape, window.whole, strict=True)
    )
