"""The anytime segmenter."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.ladder import AfterStep
from rfseg_ros.forests.model import Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.base import BaseSegmenter, mask_shape
from rfseg_ros.segmentation.blindness import Blindness
from rfseg_ros.segmentation.refiners import BoostedRefiner, ContextRefiner
from rfseg_ros.segmentation.result import Canvases, Result, blank_canvases
from rfseg_ros.settings import AnytimeSettings


class _StoppedError(Exception):
    pass


class AnytimeSegmenter(BaseSegmenter[AnytimeSettings]):
    """Labels a frame better and better on the calling thread. Keywords are `AnytimeSettings`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        if not model.refinements:
            raise InputError(
                "a quadtree model makes one map of a frame, so there is nothing to refine;"
                " in a launch, pass anytime:=false or another anytime_model"
            )
        super().__init__(model, AnytimeSettings(**settings))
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
        blindness = self._find_blindness(self._refiner.start(frame))
        self._frames += 1
        return self._results(self._frames, mask_shape(frame, shape), should_stop, blindness)

    def _results(
        self,
        number: int,
        shape: tuple[int, ...],
        should_stop: Callable[[], bool] | None,
        blindness: Blindness | None,
    ) -> Iterator[Result]:
        def check(_: str = "") -> None:
            if self._frames != number or (has_result and should_stop and should_stop()):
                raise _StoppedError

        has_result, settings = False, self.settings
        with suppress(_StoppedError):
            check()
            for stage, canvases in enumerate(self._maps(check, settings.smoothing, blindness), 1):
                yield Result(canvases, self.model.calibration_of(stage), shape, settings, blindness)
                has_result = True
                check()

    def _maps(
        self, check: AfterStep, smoothing: bool, blindness: Blindness | None
    ) -> Iterator[Canvases]:
        if blindness and blindness.is_total:
            yield from (blank_canvases() for _ in range(self.model.refinements))
            return
        for scores in self._refiner.maps(check, smoothing):
            check("smoothing")
            yield self._refiner.paint(scores)

    def _refuse_unused(self, settings: AnytimeSettings) -> None:
        if self.model.method == "boosted":
            settings.refuse_changed(["stride"], "to a boosted model")

    def _results_of(self, frame: Array) -> Iterator[Result]:
        return self.refine(frame)
