"""Validation: a quicker model, fitted without some images, gives scores and the calibration."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.evaluation.calibration import calibration_error, count_outcomes, fit_calibration
from rfseg_ros.evaluation.metrics import Confusion
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.settings import REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.disk_cache import Selection
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.fitting import fit
from rfseg_ros.training.folds import hold_out


class Validation(NamedTuple):
    images: int  # that were held out
    scores: dict[str, dict[str, Any]]  # by title, of the last real-time stage and the last of all
    calibration: Array  # for a `Model`


def validate(
    examples: Examples, settings: TrainingSettings, progress: Progress = quietly
) -> Validation | None:
    """None if the examples are too few to spare any."""

    def validation_progress(items: Iterable[Any], task: str) -> Iterable[Any]:
        return progress(items, f"validation, {task}")

    (kept, held), pixels = hold_out(len(examples.pairs)), examples.count_pixels()
    is_learnt = pixels[kept].any(axis=0)
    if is_learnt.sum() < 2 or not pixels[held][:, is_learnt].any():
        return None
    rest = examples._replace(
        pairs=Selection(examples.pairs, kept),
        class_pixels=pixels[kept].sum(axis=0),
        whole_pixels=int(pixels.sum()),
    )
    model = fit(rest, settings, progress=validation_progress)
    # A class that only the held-out images have says nothing about the real model.
    scored = np.full(UNLABELED + 1, UNLABELED, np.uint8)
    scored[np.flatnonzero(is_learnt)] = np.flatnonzero(is_learnt)
    confusions = [Confusion(model.classes) for _ in range(model.refinements or 1)]
    outcomes = np.zeros((len(confusions), 2, 2, 256))  # of the first and the second half
    # No blind check, as the real model will have taken its limits from these images too.
    [segmenter] = choose_segmenters(model, "best", blind_check=False)
    for order, index in enumerate(validation_progress(held, "scoring")):
        image, labels = examples.pairs[index]
        truth = scored[labels]
        results = segmenter.results(image)
        for confusion, halves, result in zip(confusions, outcomes, results, strict=True):
            confusion.add(truth, result.mask)
            halves[2 * order // len(held)] += count_outcomes(truth, result.mask, result.confidence)
    titles = {}
    if model.is_realtime:
        titles["Real time"] = min(REALTIME_STAGES, len(confusions)) - 1
    if model.refinements:
        titles["Last stage"] = -1
    scores = {name: confusions[at].scores() | _errors(*outcomes[at]) for name, at in titles.items()}
    return Validation(len(held), scores, np.array(list(map(fit_calibration, outcomes.sum(axis=1)))))


def _errors(first: Array, second: Array) -> dict[str, float]:
    """Each half is judged by the other's calibration, unless there is only one image."""
    pairs = (
        [(first, second), (second, first)]
        if first.any() and second.any()
        else [(first + second,) * 2]
    )
    calibrated = np.zeros_like(first)
    for judged, other in pairs:
        np.add.at(calibrated.T, fit_calibration(other), judged.T)
    return {
        "raw_calibration_error": calibration_error(first + second),
        "calibration_error": calibration_error(calibrated),
    }
