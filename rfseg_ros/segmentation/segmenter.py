"""The real-time segmenter."""

from typing import Any

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.ladder import AfterStep, ignore_step
from rfseg_ros.forests.model import Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.base import BaseSegmenter, mask_shape
from rfseg_ros.segmentation.blindness import Blindness
from rfseg_ros.segmentation.classifiers import BoostedClassifier, QuadtreeClassifier
from rfseg_ros.segmentation.propagation import Propagation
from rfseg_ros.segmentation.quadtree import Superpixels, find_superpixels
from rfseg_ros.segmentation.result import Canvases, Result, blank_canvases
from rfseg_ros.segmentation.smoothing import average_neighbours, smooth
from rfseg_ros.settings import PROPAGATION_SETTINGS, SegmenterSettings

_ALL_RENEWED: tuple[Array, Array] = np.ones(1, np.bool_), np.zeros(1, np.uint32)
_SUPERPIXEL_SETTINGS = "max_variance", "smallest_block", "smoothing_rule", *PROPAGATION_SETTINGS


class Segmenter(BaseSegmenter[SegmenterSettings]):
    """Labels the frames of one camera on the calling thread. Keywords are `SegmenterSettings`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        if not model.is_realtime:
            raise InputError(
                "a context model reads its own maps of every pixel, so it cannot go by superpixels;"
                " in a launch, pass it as anytime_model, or pass realtime:=false"
            )
        super().__init__(model, SegmenterSettings(**settings))
        self.after_step: AfterStep = ignore_step
        """Called with each step's name as it ends, for timing."""
        self.classified_share = 0.0
        """The share of the last frame's cells that went through the last stage's trees."""
        self._classifier = (
            QuadtreeClassifier(model, model.forest, self.settings.trees)
            if isinstance(model.forest, DeepForest)
            else BoostedClassifier(model, self.settings.stages)
        )
        self._propagation = Propagation(self._classifier.grid)
        self._sizes: tuple[int, ...] = ()
        self._renewed = _ALL_RENEWED

    def segment(self, frame: Array, shape: tuple[int, int] | None = None) -> Result:
        """Label a uint8 BGR frame [height, width, 3]. The mask has its size, or else `shape`."""
        settings, classifier = self.settings, self._classifier
        image = classifier.start(frame)
        shape = mask_shape(frame, shape)
        self.after_step("resample")

        blindness = self._find_blindness(image)
        self.after_step("blind check")
        if blindness and blindness.is_total:
            self.reset()
            self.classified_share, self._renewed = 0.0, _ALL_RENEWED
            return self._result(blank_canvases(), shape, blindness)

        image = classifier.prepare(self.after_step)
        if settings.baseline_stride and isinstance(classifier, QuadtreeClassifier):
            scores = classifier.every(settings.baseline_stride)
            return self._result(classifier.paint(scores), shape, blindness)
        if frame.shape + shape != self._sizes or not settings.propagation:
            self.reset()
        # What was labelled beside a blind part is no guide to the next frame.
        self._sizes = () if blindness else frame.shape + shape

        largest = classifier.largest_block if settings.quadtree else 1
        superpixels = find_superpixels(
            image.pixels, image.grid, largest, settings.max_variance, settings.smallest_block
        )
        self.after_step("quadtree")

        rule = _chosen(settings.propagation_rule, classifier.propagation_rule)
        changes = self._propagation.advance(
            superpixels, settings.max_intensity_change, settings.refresh_period, rule
        )
        self.after_step("propagation")

        scores, classified = classifier.renew(
            superpixels, changes, settings.min_run, self.after_step
        )
        self._renewed = changes.stale, superpixels.owners
        self.classified_share = classified / changes.stale.size
        self.after_step("propagation")

        scores = self._smooth(scores, superpixels)
        self.after_step("smoothing")

        return self._result(classifier.paint(scores), shape, blindness)

    @property
    def propagated_share(self) -> float:
        """The share of the last frame's cells whose superpixels were unchanged and not due."""
        stale, owners = self._renewed
        return 1 - np.count_nonzero(stale.take(owners)) / owners.size

    def _results_of(self, frame: Array) -> list[Result]:
        result = self.segment(frame)
        self.reset()
        return [result]

    def reset(self) -> None:
        """Forget the previous frame."""
        self._propagation.reset()

    def _refuse_unused(self, settings: SegmenterSettings) -> None:
        if self.model.method == "boosted":
            settings.refuse_changed(["trees", "baseline_stride"], "to a boosted model")
            rule = _chosen(settings.propagation_rule, BoostedClassifier.propagation_rule)
        else:
            settings.refuse_changed(["stages", "min_run"], "to a quadtree model")
            rule = _chosen(settings.propagation_rule, QuadtreeClassifier.propagation_rule)
        if rule == "paper":
            settings.refuse_changed(["refresh_period"], "to the propagation_rule paper")
        if settings.baseline_stride:
            settings.refuse_changed(_SUPERPIXEL_SETTINGS, "with a baseline_stride")

    def _smooth(self, scores: Array, superpixels: Superpixels) -> Array:
        if not self.settings.smoothing:
            return scores.copy()
        if _chosen(self.settings.smoothing_rule, self._classifier.smoothing_rule) == "edges":
            return smooth(scores, self._classifier.planes())
        return average_neighbours(scores, superpixels.owners)

    def _result(
        self, canvases: Canvases, shape: tuple[int, int], blindness: Blindness | None
    ) -> Result:
        calibration = self.model.calibration_of(
            min(self.settings.stages, len(self.model.stages) or 1)
        )
        result = Result(canvases, calibration, shape, self.settings, blindness)
        self.after_step("painting")
        return result


def _chosen(rule: str, methods_own: str) -> str:
    return methods_own if rule == "auto" else rule
