"""Validation: a quicker model, fitted without some images, gives scores and the calibration."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.evaluation.calibration import calibration_error, count_outcomes, fit_calibration
from rfseg_ros.evaluation.metrics import Confusion
from rfseg_ros.forests.model import UNCALIBRATED, Model
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress, prefixed, quietly
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.settings import REALTIME_STAGES, TrainingSettings
from rfseg_ros.training.disk_cache import Example, Selection
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.fitting import fit
from rfseg_ros.training.folds import hold_out
from rfseg_ros.training.teacher.pseudo_labels import FULL_TRUST, HALF_TRUST, PseudoLabeller

_NOISE = 8  # mIoU points by which two equally good models may differ on one image
_CALIBRATION_NOISE = 2  # points of calibration error


class Comparison(NamedTuple):
    """The validation's mIoU without and with the teacher, and what follows from them."""

    alone: float
    taught: float
    trust: float  # the largest share of the training samples that may be the teacher's


class Validation(NamedTuple):
    images: int  # that were held out and scored
    scores: dict[str, dict[str, Any]]  # by title, of the real-time and the last anytime mask
    calibration: Array  # for a `Model`
    duplicates: int = 0  # images that nearly equal an earlier one
    comparison: Comparison | None = None

    @property
    def miou(self) -> float:
        return next(iter(self.scores.values()))["miou"]


def validate(
    examples: Examples,
    settings: TrainingSettings,
    progress: Progress = quietly,
    labeller: PseudoLabeller | None = None,
) -> Validation | None:
    """None if the examples are too few to spare any."""
    progress = prefixed(progress, "validation, ")
    duplicates = len(examples.pairs) - len(set(examples.groups))
    (kept, held), pixels = hold_out(examples), examples.count_pixels()
    is_learnt = pixels[kept].any(axis=0)
    if is_learnt.sum() < 2 or not pixels[held][:, is_learnt].any():
        if duplicates:
            warn(f"{duplicates} of the {len(examples.pairs)} images nearly equal an earlier one")
        return None
    rest = replace(
        examples,
        pairs=Selection(examples.pairs, kept),
        class_pixels=pixels[kept].sum(axis=0),
        corrected=(),
        whole_pixels=int(pixels.sum()),
    )
    held_out = Selection(examples.pairs, held)
    alone = _score(fit(rest, settings, progress=progress), held_out, is_learnt, progress)
    if not labeller:
        return alone._replace(duplicates=duplicates)
    progress = prefixed(progress, "with the teacher, ")
    extended = labeller.extend(rest, FULL_TRUST, held_out, progress)
    taught = _score(fit(extended, settings, progress=progress), held_out, is_learnt, progress)
    trust = choose_trust(taught.miou - alone.miou, alone.images)
    comparison = Comparison(alone.miou, taught.miou, trust)
    return (taught if trust else alone)._replace(duplicates=duplicates, comparison=comparison)


def choose_trust(gain: float, images: int) -> float:
    """From the mIoU that the teacher gained on this many images. A small loss may be chance."""
    if gain >= 0:
        return FULL_TRUST
    return HALF_TRUST if -gain < _NOISE / images**0.5 else 0


def _score(
    model: Model, held_out: Sequence[Example], is_learnt: Array, progress: Progress
) -> Validation:
    if model.framing.scale:  # the examples have been scaled already
        model = replace(model, framing=model.framing._replace(scale=1.0))
    # A class that only the held-out images have says nothing about the real model.
    scored = np.full(UNLABELED + 1, UNLABELED, np.uint8)
    scored[np.flatnonzero(is_learnt)] = np.flatnonzero(is_learnt)
    # One for each mask that an image gets: the real-time one, and then each anytime stage's.
    confusions = [Confusion(model.classes) for _ in range(model.is_realtime + model.refinements)]
    outcomes = np.zeros((len(confusions), 2, 2, 256))  # of the first and the second half
    # Neither check, as the real model will have taken their limits from these images too.
    segmenters = choose_segmenters(model, "all", blind_check=False, familiarity_check=False)
    for order, (image, labels) in enumerate(progress(held_out, "scoring")):
        truth, half = scored[labels], 2 * order // len(held_out)
        results = (result for each in segmenters for result in each.results(image))
        for confusion, halves, result in zip(confusions, outcomes, results, strict=True):
            confusion.add(truth, result.mask)
            halves[half] += count_outcomes(truth, result.mask, result.confidence)
    stages = outcomes[-(model.refinements or 1) :]  # that the calibration is fitted to
    scores = {}
    if model.is_realtime:
        same_stage = stages[:REALTIME_STAGES][-1]
        scores["Real time"] = confusions[0].scores() | _errors(outcomes[0], same_stage)
    if model.refinements:
        scores["Last stage"] = confusions[-1].scores() | _errors(outcomes[-1], stages[-1])
    calibration = np.array(list(map(fit_calibration, stages.sum(axis=1))))
    quickest = next(iter(scores.values()))
    if quickest["calibration_error"] > quickest["raw_calibration_error"] + _CALIBRATION_NOISE:
        # The held-out images disagree, so what fits them would not fit others.
        calibration = UNCALIBRATED
        for each in scores.values():
            each["calibration_error"] = each["raw_calibration_error"]
    return Validation(confusions[0].images, scores, calibration)


def _errors(judged: Array, fitted: Array) -> dict[str, float]:
    """Each half is judged by a calibration fitted to the other, unless there is only one image."""
    others = fitted[::-1] if all(half.any() for half in fitted) else [fitted.sum(axis=0)] * 2
    calibrated = np.zeros_like(judged[0])
    for half, other in zip(judged, others, strict=True):
        np.add.at(calibrated.T, fit_calibration(other), half.T)
    return {
        "raw_calibration_error": calibration_error(judged.sum(axis=0)),
        "calibration_error": calibration_error(calibrated),
    }
