"""The anytime segmenter."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from rfseg_ros.forests.model import Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import MaskSettings


class _StoppedError(Exception):
    pass


class AnytimeSegmenter(BaseSegmenter):
    """Labels a frame better and better on the calling thread. Keywords are `MaskSettings`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        self.settings = MaskSettings(**settings)
        super().__init__(model, len(model.stages))
        self._frames = 0

    def refine(
        self, frame: Array, should_stop: Callable[[], bool] | None = None
    ) -> Iterator[Result]:
        """Read the frame now, and give a result for each stage, computed when it is asked for.

        After the first result, `should_stop` is asked between short steps, also within a stage, and
        True ends the results. So does calling this again.
        """
        self.ladder.after_step = lambda _: None
        self.ladder.start(frame)
        self._frames += 1
        return self._results(self._frames, frame.shape[0], frame.shape[1], should_stop)

    def _results(
        self, number: int, height: int, width: int, should_stop: Callable[[], bool] | None
    ) -> Iterator[Result]:
        def check(_: str = "") -> None:
            if self._frames != number or (has_result and should_stop and should_stop()):
                raise _StoppedError

        has_result = False
        with suppress(_StoppedError):
            for stage in self._stages:
                check()
                self.ladder.after_step = check
                self.ladder.climb(stage)
                yield self._finish(self.ladder.scores, height, width)
                has_result = True

    def warm_up(self) -> None:
        for result in self.refine(np.zeros((1, 1, 3), np.uint8)):
            _ = result.confidence
