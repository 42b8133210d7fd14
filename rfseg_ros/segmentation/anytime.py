"""The anytime segmenter."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.model import Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.segmentation.refiners import BoostedRefiner, ContextRefiner
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import AnytimeSettings


class _StoppedError(Exception):
    pass


class AnytimeSegmenter(BaseSegmenter):
    """Labels a frame better and better on the calling thread. Keywords are `AnytimeSettings`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        self.settings = AnytimeSettings(**settings)
        if not model.refinements:
            raise InputError(
                "a quadtree model makes one map of a frame, so there is nothing to refine;"
                " in a launch, pass anytime:=false or another anytime_model"
            )
        super().__init__(model)
        self._refiner = (
            ContextRefiner(model, model.forest, self.settings.stride)
            if isinstance(model.forest, DeepForest)
            else BoostedRefiner(model, self.settings.smoothing)
        )
        self._frames = 0

    def refine(
        self, frame: Array, should_stop: Callable[[], bool] | None = None
    ) -> Iterator[Result]:
        """Read the frame now, and give a result for each stage, computed when it is asked for.

        After the first result, `should_stop` is asked between short steps, also within a stage, and
        True ends the results. So does calling this again.
        """
        self._refiner.start(frame)
        self._frames += 1
        return self._results(self._frames, frame.shape, should_stop)

    def _results(
        self, number: int, shape: tuple[int, ...], should_stop: Callable[[], bool] | None
    ) -> Iterator[Result]:
        def check(_: str = "") -> None:
            if self._frames != number or (has_result and should_stop and should_stop()):
                raise _StoppedError

        has_result = False
        with suppress(_StoppedError):
            check()
            for scores in self._refiner.maps(check):
                check()
                yield self._refiner.paint(scores, shape, self.settings.min_confidence)
                has_result = True
                check()

    def warm_up(self) -> None:
        for result in self.refine(np.zeros((1, 1, 3), np.uint8)):
            _ = result.confidence
