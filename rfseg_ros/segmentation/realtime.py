"""The real-time segmenter. docs/design.md draws its steps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.protocol import AfterStep
from rfseg_ros.grid.propagation import Origin, Propagation
from rfseg_ros.grid.quadtree import Superpixels, find_superpixels, measure_cells, single_cells
from rfseg_ros.grid.smoothing import average_neighbours, smooth_to_edges
from rfseg_ros.grid.upsampling import all_unlabeled
from rfseg_ros.grid.working_image import Grid, Window, WorkingImage, readable
from rfseg_ros.segmentation.base import BaseSegmenter, mask_shape
from rfseg_ros.segmentation.result import Result, Shape
from rfseg_ros.segmentation.stitching import StitchedResult
from rfseg_ros.settings import SegmenterSettings


class Segmenter(BaseSegmenter[SegmenterSettings]):
    """Labels the frames of one camera on the calling thread. Keywords are `SegmenterSettings`."""

    _OPTIONAL_STEPS = "quadtree", "propagation", "smoothing"

    def __init__(self, model: Model, *, ignored: Array | None = None, **settings: Any) -> None:
        super().__init__(model, SegmenterSettings.of(settings), ignored)
        self._calibration = model.calibration_of(min(self._settings.stages, model.refinements or 1))
        self.classified_share = 0.0
        """The share of the last frame's cells that went through the last stage's trees."""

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
        scorer, propagation = self._scorer, self._propagation

        image = scorer.resample(frame, window)
        after_step("resample")

        blindness = self._blind_check(image) if settings.blind_check else None
        propagation.begin_frame(frame.shape + shape, origin, is_reusable=not blindness)
        after_step("blind check")
        if blindness and blindness.is_total:
            self.classified_share = 0.0
            return Result(all_unlabeled(), self._calibration, shape, settings, blindness)

        scored_image = scorer.compute_features()
        after_step("features")

        novelty = self._judge_novelty(image, scorer.coarse_maps)
        after_step("familiarity check")

        scorer.run_coarse_stages(after_step)

        superpixels = self._find_superpixels(scored_image, settings)
        after_step("quadtree")

        changes = None
        if superpixels and settings.propagation:
            changes = propagation.find_changes(superpixels, settings)
        after_step("propagation")

        scores, classified = scorer.run_trees(superpixels, changes, propagation.cache, after_step)
        self.classified_share = classified / propagation.cache.dirty.size

        scores = self._smooth(scores, superpixels) if settings.smoothing else scores.copy()
        after_step("smoothing")

        upsampled = scorer.upsample(scores)
        result = Result(upsampled, self._calibration, shape, settings, blindness, novelty)
        after_step("upsampling")
        return result

    @property
    def propagated_share(self) -> float:
        """The share of the last frame's cells whose superpixels were unchanged and not due."""
        return self._propagation.propagated_share

    def results(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Iterator[Result]:
        yield self.segment(frame, shape, origin)

    def reset(self) -> None:
        self._propagation.forget()

    def _make_buffers(self, grid: Grid) -> None:
        self._scorer = self.model.forest.realtime_scorer(grid, self._settings)
        self._propagation = Propagation(self._scorer.grid, len(self.model.classes))

    def _resolve(self, settings: SegmenterSettings) -> SegmenterSettings:
        return self.model.forest.resolve_realtime(settings)

    def _find_superpixels(
        self, image: WorkingImage, settings: SegmenterSettings
    ) -> Superpixels | None:
        """Without the quadtree, propagation compares single cells."""
        largest = self._scorer.largest_block
        if settings.quadtree:
            return find_superpixels(
                image.pixels, image.grid, largest, settings.max_variance, settings.smallest_block
            )
        return measure_cells(image.pixels, image.grid) if settings.propagation else None

    def _smooth(self, scores: Array, superpixels: Superpixels | None) -> Array:
        if self._settings.smoothing_rule == "edges":
            return smooth_to_edges(scores, self._scorer.feature_maps())
        return average_neighbours(scores, (superpixels or single_cells(self._scorer.grid)).centres)
