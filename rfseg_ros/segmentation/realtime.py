"""The real-time segmenter. docs/design.md draws its steps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.protocol import AfterStep
from rfseg_ros.grid.continuity import Continuity, Origin
from rfseg_ros.grid.smoothing import average_neighbours
from rfseg_ros.grid.upsampling import all_unlabeled
from rfseg_ros.grid.working_image import Grid, Window, readable
from rfseg_ros.segmentation.base import BaseSegmenter, mask_shape
from rfseg_ros.segmentation.result import Result, Shape
from rfseg_ros.segmentation.stitching import StitchedResult
from rfseg_ros.settings import SegmenterSettings

_FAST_SHARE = 0.62  # of the working size along each side: within the zoom that training varies
_FAST_NOVELTY = 0.2  # what fewer and larger cells add to that of any frame, familiar or not


class Segmenter(BaseSegmenter[SegmenterSettings]):
    """Labels the frames of one camera on the calling thread. Keywords are `SegmenterSettings`."""

    _OPTIONAL_STEPS = "quadtree", "propagation", "smoothing"

    def __init__(self, model: Model, *, ignored: Array | None = None, **settings: Any) -> None:
        super().__init__(model, SegmenterSettings.of(settings), ignored)
        self._calibration = model.calibration_of(min(self._settings.stages, model.refinements or 1))
        self._continuity = Continuity()
        self.classified_share = 0.0
        """The share of the last frame's cells that went through the last stage's trees."""
        self.propagated_share = 0.0
        """The share of them that got scores from the frame before."""

    def segment(
        self,
        frame: Array,
        shape: Shape | None = None,
        origin: Origin | None = None,
        after_step: AfterStep = lambda _: None,
    ) -> Result:
        """Label a uint8 BGR frame [height, width, 3]. The mask has its size, or else `shape`.

        With an `origin`, scores are only reused from a frame that this one follows closely.
        """
        frame = readable(frame)
        windows, shape = self._windows(frame), mask_shape(frame, shape)
        if len(windows) == 1:
            return self._label(frame, windows[0], shape, self._settings, origin, after_step)
        # Keeping every window's scores would take memory in proportion to the frame.
        settings = replace(self._settings, propagation=False)
        label = partial(self._label, frame, origin=None, after_step=after_step)
        return StitchedResult(windows, label, shape, settings)

    def _label(
        self,
        frame: Array,
        window: Window,
        shape: Shape,
        settings: SegmenterSettings,
        origin: Origin | None,
        after_step: AfterStep,
    ) -> Result:
        self._enter(window)
        scorer = self._scorer

        image = scorer.resample(frame, window)
        after_step("resample")

        blindness = self._blind_check(image) if settings.blind_check else None
        follows = self._continuity.is_continued_by(frame.shape + shape, origin)
        self._continuity.forget()
        after_step("blind check")
        if blindness and blindness.is_total:
            self.classified_share = self.propagated_share = 0.0
            return Result(all_unlabeled(), self._calibration, shape, settings, blindness)

        scorer.compute_features()
        after_step("features")

        novelty = self._judge_novelty(image, scorer.coarse_maps)
        if novelty and settings.preset == "fast":
            novelty = novelty._replace(value=max(novelty.value - _FAST_NOVELTY, novelty.value / 2))
        after_step("familiarity check")

        scores = scorer.score(settings, follows, after_step)
        if settings.propagation and not blindness:
            self._continuity.remember(frame.shape + shape, origin)
        self.classified_share = scorer.classified_share
        self.propagated_share = scorer.propagated_share

        scores = self._smooth(scores) if settings.smoothing else scores.copy()
        after_step("smoothing")

        upsampled = scorer.upsample(scores)
        result = Result(upsampled, self._calibration, shape, settings, blindness, novelty)
        after_step("upsampling")
        return result

    def results(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Iterator[Result]:
        yield self.segment(frame, shape, origin)

    def reset(self) -> None:
        self._continuity.forget()

    def _working_share(self) -> float:
        return _FAST_SHARE if self._settings.preset == "fast" else 1.0

    def _make_buffers(self, grid: Grid) -> None:
        self._scorer = self.model.forest.realtime_scorer(grid, self._settings)

    def _resolve(self, settings: SegmenterSettings) -> SegmenterSettings:
        return self.model.forest.resolve_realtime(settings)

    def _smooth(self, scores: Array) -> Array:
        if self._settings.smoothing_rule == "edges":
            return self._scorer.smooth_to_edges(scores)
        return average_neighbours(scores, self._scorer.centres())
