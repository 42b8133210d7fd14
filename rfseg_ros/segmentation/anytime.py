"""The anytime segmenter."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.model import Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.base import BaseSegmenter, mask_shape
from rfseg_ros.segmentation.refiners import BoostedRefiner, ContextRefiner
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import AnytimeSettings


class _StoppedError(Exception):
    pass


class AnytimeSegmenter(BaseSegmenter):
    """Labels a frame better and better on the calling thread. Keywords are `AnytimeSettings`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        self.settings: AnytimeSettings = AnytimeSettings(**settings)
        if not model.refinements:
            raise InputError(
                "a quadtree model makes one map of a frame, so there is nothing to refine;"
                " in a launch, pass anytime:=false or another anytime_model"
            )
        super().__init__(model)
        self._refiner = (
            ContextRefiner(model, model.forest, self.settings.stride)
            if isinstance(model.forest, DeepForest)
            else BoostedRefiner(model)
        )
        self._frames = 0

    def refine(
        self,
        frame: Array,
        should_stop: Callable[[], bool] | None = None,
        shape: tuple[int, int] | None = None,
    ) -> Iterator[Result]:
        """Read the frame now, and give a result for each stage, computed when it is asked for.

        After the first result, `should_stop` is asked between short steps, also within a stage, and
        True ends the results. So does calling this again.
        Masks have the frame's size, or else `shape`.
        """
        self._refiner.start(frame)
        self._frames += 1
        return self._results(self._frames, mask_shape(frame, shape), should_stop)

    def _results(
        self, number: int, shape: tuple[int, ...], should_stop: Callable[[], bool] | None
    ) -> Iterator[Result]:
        def check(_: str = "") -> None:
            if self._frames != number or (has_result and should_stop and should_stop()):
                raise _StoppedError

        has_result, settings = False, self.settings
        with suppress(_StoppedError):
            check()
            for stage, scores in enumerate(self._refiner.maps(check, settings.smoothing), 1):
                check()
                canvases, calibration = (
                    self._refiner.paint(scores),
                    self.model.calibration_of(stage),
                )
                yield Result(canvases, calibration, shape, settings)
                has_result = True
                check()

    def _results_of(self, frame: Array) -> Iterator[Result]:
        return self.refine(frame)
