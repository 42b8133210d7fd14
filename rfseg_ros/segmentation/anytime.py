"""The anytime segmenter. docs/design.md draws its steps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.forests.model import Model
from rfseg_ros.grid.continuity import Origin
from rfseg_ros.grid.familiarity import Novelty
from rfseg_ros.grid.upsampling import all_unlabeled
from rfseg_ros.grid.working_image import Grid, Window, readable
from rfseg_ros.segmentation.base import BaseSegmenter, mask_shape
from rfseg_ros.segmentation.result import Result, Shape
from rfseg_ros.segmentation.stitching import StitchedResult
from rfseg_ros.settings import AnytimeSettings


class _CancelledError(Exception):
    """Leaves a frame from the midst of a stage."""


class AnytimeSegmenter(BaseSegmenter[AnytimeSettings]):
    """Labels a frame better and better on the calling thread. Keywords are `AnytimeSettings`."""

    _OPTIONAL_STEPS = ("smoothing",)

    def __init__(self, model: Model, *, ignored: Array | None = None, **settings: Any) -> None:
        super().__init__(model, AnytimeSettings.of(settings), ignored)
        self._frame_number = 0

    def refine(
        self,
        frame: Array,
        should_stop: Callable[[], bool] | None = None,
        shape: Shape | None = None,
    ) -> Iterator[Result]:
        """Read the frame now, and give a result for each stage, computed when it is asked for.

        After the first result, `should_stop` is asked between short steps, also within a stage, and
        True ends the results. So does calling this again.
        Masks have the frame's size, or else `shape`.

        A frame that is labelled in windows is read again for each stage, so it must not change.
        """
        frame = readable(frame)
        windows, shape = self._windows(frame), mask_shape(frame, shape)
        self._frame_number += 1
        if len(windows) == 1:
            self._read(frame, windows[0])
        return self._run_stages(self._frame_number, frame, windows, shape, should_stop)

    def best_result(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Result:
        frame = readable(frame)
        windows, shape = self._windows(frame), mask_shape(frame, shape)
        self._frame_number += 1
        label = partial(self._label_afresh, frame, self.model.refinements, lambda: None)
        if len(windows) == 1:
            return label(windows[0], shape, self._settings)
        return StitchedResult(windows, label, shape, self._settings)

    def _run_stages(
        self,
        frame_number: int,
        frame: Array,
        windows: Sequence[Window],
        shape: Shape,
        should_stop: Callable[[], bool] | None,
    ) -> Iterator[Result]:
        def check() -> None:
            if self._frame_number != frame_number or (stage and should_stop and should_stop()):
                raise _CancelledError

        settings = self._settings
        with suppress(_CancelledError):
            for stage in range(self.model.refinements):
                if len(windows) == 1:
                    yield self._advance(range(stage, stage + 1), check, shape, settings)
                else:  # keeping every window's scores would take memory in proportion to the frame
                    label = partial(self._label_afresh, frame, stage + 1, check)
                    yield StitchedResult(windows, label, shape, settings)

    def _label_afresh(
        self,
        frame: Array,
        stages: int,
        check: Callable[[], None],
        window: Window,
        shape: Shape,
        settings: AnytimeSettings,
    ) -> Result:
        check()
        self._read(frame, window)
        return self._advance(range(stages), check, shape, settings)

    def _read(self, frame: Array, window: Window) -> None:
        self._enter(window)
        self._image = self._scorer.resample(frame, window)
        self._blindness = self._blind_check(self._image) if self._settings.blind_check else None
        self._novelty: Novelty | None = None

    def _advance(
        self, stages: range, check: Callable[[], None], shape: Shape, settings: AnytimeSettings
    ) -> Result:
        """Run these stages on what was read last. `check` is called between short steps."""
        check()
        scorer, blindness = self._scorer, self._blindness
        calibration = self.model.calibration_of(stages.stop)
        if blindness and blindness.is_total:
            return Result(all_unlabeled(), calibration, shape, settings, blindness)
        for stage in stages:
            for _ in scorer.run_stage(stage):
                check()
        self._novelty = self._novelty or self._judge_novelty(self._image, scorer.coarse_maps)
        scores = scorer.smoothed_scores() if settings.smoothing else scorer.scores.copy()
        check()
        upsampled = scorer.upsample(scores)
        return Result(upsampled, calibration, shape, settings, blindness, self._novelty)

    def results(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Iterator[Result]:
        return self.refine(frame, shape=shape)

    def reset(self) -> None:
        """It keeps nothing from one frame to the next."""

    def _make_buffers(self, grid: Grid) -> None:
        self._scorer = self.model.forest.anytime_scorer(grid, self._settings)

    def _resolve(self, settings: AnytimeSettings) -> AnytimeSettings:
        return self.model.forest.resolve_anytime(settings)
