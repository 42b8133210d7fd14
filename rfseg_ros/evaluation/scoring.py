"""The accuracy and time of segmenters, from one pass over labelled images."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.evaluation.calibration import calibration_error, count_outcomes
from rfseg_ros.evaluation.mapping import match_classes
from rfseg_ros.evaluation.metrics import Confusion, Flicker
from rfseg_ros.evaluation.timing import percentiles, timed
from rfseg_ros.forests.model import Model
from rfseg_ros.labels import LabelClass
from rfseg_ros.segmentation.result import Result

Observer = Callable[[Array, Array, list[Result]], None]  # an image, its labels, and its results


class _Tally:
    """For one of the masks that each image gets."""

    def __init__(self, classes: Sequence[LabelClass], in_sequence: bool) -> None:
        self._confusion = Confusion(classes)
        self._flicker = Flicker() if in_sequence else None
        self._outcomes = np.zeros((2, 256), np.int64)
        self._seconds: list[float] = []

    def add(self, labels: Array, result: Result, seconds: float) -> None:
        self._confusion.add(labels, result.mask)
        self._outcomes += count_outcomes(labels, result.mask, result.confidence)
        self._seconds.append(seconds)
        if self._flicker:
            self._flicker.add(labels, result.mask)

    def scores(self) -> dict[str, Any]:
        scores = self._confusion.scores() | percentiles(self._seconds)
        scores["calibration_error"] = calibration_error(self._outcomes)
        return scores | {"flicker": self._flicker and self._flicker.percent()}


def score_results(
    segmenters: Sequence[Callable[[Array], object]],
    model: Model,
    examples: Iterable[tuple[Array, Array]],
    classes: Sequence[LabelClass],
    in_sequence: bool = False,
    observe: Observer | None = None,
    renamed: Mapping[str, str] | None = None,
) -> list[dict[str, Any]]:
    """The scores of each result that the segmenters give for an image, timed from its start.

    `observe` sees labels and masks with the ids of the classes that are scored.
    """
    tallies: list[_Tally] = []
    matched = match_classes(classes, model.classes, renamed)
    is_merged = len(matched.classes) < len(model.classes)
    for image, labels in examples:
        # Counting comes after all timing, whose caches it would empty.
        results = [pair for segment in segmenters for pair in timed(segment, image)]
        tallies = tallies or [_Tally(matched.classes, in_sequence) for _ in results]
        truth = cv2.LUT(labels, matched.from_dataset)
        for (result, spent), tally in zip(results, tallies, strict=True):
            if is_merged:
                result.mask = cv2.LUT(result.mask, matched.from_model)
            tally.add(truth, result, spent)
        if observe:
            observe(image, truth, [result for result, _ in results])
    # Confidence is that of one of the model's classes, and says too little of several together.
    unknown = {"calibration_error": None} if is_merged else {}
    return [tally.scores() | unknown for tally in tallies]
