"""A trial run without some of the images, to score the model and calibrate its confidence."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.evaluation.calibration import calibration_error, count_outcomes, fit_calibration
from rfseg_ros.evaluation.metrics import Confusion
from rfseg_ros.forests.model import UNLABELED, Model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.anytime import AnytimeSegmenter
from rfseg_ros.segmentation.result import Result
from rfseg_ros.segmentation.segmenter import Segmenter
from rfseg_ros.settings import REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.examples import Examples, Progress, quietly
from rfseg_ros.training.folds import hold_out
from rfseg_ros.training.shelf import Selection
from rfseg_ros.training.trainer import train


class Rehearsal(NamedTuple):
    images: int  # that were held out
    scores: dict[str, dict[str, Any]]  # of the real-time map and the last one, by their titles
    calibration: Array  # for a `Model`


def rehearse(
    examples: Examples, settings: TrainingSettings, progress: Progress = quietly
) -> Rehearsal | None:
    """None if the examples are too few to spare any."""

    def trial_progress(items: Iterable[Any], task: str) -> Iterable[Any]:
        return progress(items, f"trial run, {task}")

    (kept, held), pixels = hold_out(len(examples.pairs)), examples.count_pixels()
    is_learnt = pixels[kept].any(axis=0)
    if is_learnt.sum() < 2 or not pixels[held][:, is_learnt].any():
        return None
    rest = examples._replace(
        pairs=Selection(examples.pairs, kept), class_pixels=pixels[kept].sum(axis=0)
    )
    model = train(rest, settings, progress=trial_progress, sketch_of=examples)
    # A class that only the held-out images have says nothing about the real model.
    scored = np.full(UNLABELED + 1, UNLABELED, np.uint8)
    scored[np.flatnonzero(is_learnt)] = np.flatnonzero(is_learnt)
    confusions = [Confusion(model.classes) for _ in range(model.refinements or 1)]
    outcomes = np.zeros((len(confusions), 2, 2, 256))  # of the first and the second half
    make_maps = _maps(model)
    for order, index in enumerate(trial_progress(held, "scoring")):
        image, labels = examples.pairs[index]
        truth = scored[labels]
        for confusion, halves, result in zip(confusions, outcomes, make_maps(image), strict=True):
            confusion.add(truth, result.mask)
            halves[2 * order // len(held)] += count_outcomes(truth, result.mask, result.confidence)
    titles = {}
    if model.is_realtime:
        titles["Real time"] = min(REALTIME_STAGES, len(confusions)) - 1
    if model.refinements:
        titles["Last stage"] = -1
    scores = {name: confusions[at].scores() | _errors(*outcomes[at]) for name, at in titles.items()}
    return Rehearsal(len(held), scores, np.array(list(map(fit_calibration, outcomes.sum(axis=1)))))


def _maps(model: Model) -> Callable[[Array], Iterable[Result]]:
    """Without the blind check, as the real model will have taken its limits from these images."""
    if model.refinements:
        return AnytimeSegmenter(model, blind_check=False).refine
    segment = Segmenter(model, propagation=False, blind_check=False).segment
    return lambda image: [segment(image)]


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
