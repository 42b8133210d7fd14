"""What both segmenters share."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Generic, TypeVar

import numpy as np

from rfseg_ros.arrays import Array, check_frame_size
from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import Model
from rfseg_ros.grid.blindness import BlindCheck
from rfseg_ros.grid.continuity import Origin
from rfseg_ros.grid.familiarity import CoarseMaps, Novelty
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.framing import windows_for
from rfseg_ros.grid.working_image import Grid, Window, WorkingImage
from rfseg_ros.segmentation.result import Result, Shape
from rfseg_ros.settings import MaskSettings

Group = TypeVar("Group", bound=MaskSettings)


class BaseSegmenter(ABC, Generic[Group]):
    _OPTIONAL_STEPS: ClassVar[tuple[str, ...]]  # the settings that switch them on

    def __init__(self, model: Model, settings: Group, ignored: Array | None) -> None:
        """The blind check passes over the part that is set in the bool image `ignored`."""
        self.model = model
        self._given, self._settings = settings, self._resolve(settings)
        self._ignored = ignored
        self._framing, self._grid = model.framing.reduced(model.grid, self._working_share())
        self._window: Window | None = None
        self._enter(Window.all_of(self._grid))
        # Once glibc has freed a block this large, it keeps smaller ones for the next frame.
        np.empty(16 << 20, np.uint8)

    @property
    def settings(self) -> Group:
        """May be replaced between frames, if only settings that a running node takes differ."""
        return self._given

    @settings.setter
    def settings(self, settings: Group) -> None:
        for each in settings.describe():
            if not each.live and getattr(settings, each.name) != getattr(self._given, each.name):
                raise InputError(f"{each.name} can only be set when a segmenter is made")
        self._given, self._settings = settings, self._resolve(settings)

    @abstractmethod
    def results(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Iterator[Result]:
        """Every mask that it makes of a frame, the best one last."""

    def best_result(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Result:
        return deque(self.results(frame, shape, origin), maxlen=1).pop()

    @abstractmethod
    def reset(self) -> None:
        """Forget the previous frame."""

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame or change of settings waits for it."""
        chosen, all_steps = self.settings, dict.fromkeys(self._OPTIONAL_STEPS, True)
        self.settings = replace(
            chosen, min_region=2, blind_check=False, familiarity_check=True, **all_steps
        )
        frame = np.zeros((*self.model.grid, 3), np.uint8)
        for result in *self.results(frame), *self.results(frame):  # the second is propagated to
            _ = result.confidence
        self.settings = chosen
        self.reset()
        self._blind_check.warm_up()

    def _working_share(self) -> float:
        """Of the model's own working size, along each side."""
        return 1.0

    def _windows(self, frame: Array) -> tuple[Window, ...]:
        return windows_for(self._framing, self._grid, *frame.shape[:2])

    def _enter(self, window: Window) -> None:
        """Make what this window needs, unless the last one was the same."""
        if window == self._window:
            return
        if not self._window or window.grid != self._window.grid:
            self._make_buffers(window.grid)
            self._coarse_maps: CoarseMaps | None = None
        ignored = None if self._ignored is None else window.crop(self._ignored)
        self._blind_check = BlindCheck(window.grid, self.model.low_texture, ignored)
        self._window = window

    @abstractmethod
    def _make_buffers(self, grid: Grid) -> None: ...

    def _judge_novelty(self, image: WorkingImage, maps: FeatureMaps | None) -> Novelty | None:
        """`maps` are the image's on the coarse level, if the forest has computed them."""
        if not (self.model.familiarity and self._settings.familiarity_check):
            return None
        if not maps:
            is_local = self.model.forest.is_local
            self._coarse_maps = self._coarse_maps or CoarseMaps(image.grid, is_local)
            maps = self._coarse_maps(image)
        return self.model.familiarity.judge(maps)

    @abstractmethod
    def _resolve(self, settings: Group) -> Group:
        """The settings as the model's forest runs them."""


def mask_shape(frame: Array, wanted: Shape | None) -> Shape:
    height, width = wanted or frame.shape[:2]
    check_frame_size(width, height)
    return height, width
