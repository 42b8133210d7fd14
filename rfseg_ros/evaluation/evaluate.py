"""Scoring a model on a dataset."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.errors import warn
from rfseg_ros.evaluation.duplicates import fingerprint, have_duplicates
from rfseg_ros.evaluation.mapping import match_classes, new_names
from rfseg_ros.evaluation.scoring import score_results
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.segmentation.result import FrameWarnings, Result
from rfseg_ros.settings import CameraSettings

Observer = Callable[[str, Array, Array, Result], None]


def evaluate(
    model: Model | str | os.PathLike[str],
    dataset: str | os.PathLike[str],
    *,
    split: str | None = None,
    ignore: Sequence[str] = (),
    unpainted: str | None = None,
    images: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    bit_depth: int = CameraSettings.bit_depth,
    encoding: str = CameraSettings.encoding,
    mapping: Mapping[str, str] | None = None,
    against_rest: Sequence[str] = (),
    sequence: bool = False,
    progress: Progress = quietly,
    observe: Observer | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """The scores that `rfseg evaluate --json` prints. Other keywords are the segmenters' settings.

    They lead with the real-time mask or, if the model has none, the last anytime mask. `observe` is
    given each image's name, the image, its true labels and that mask.

    `mapping` renames classes of the model or the dataset, and those of one name are merged. Then
    `against_rest`, if given, names the classes to keep, and all others are merged.
    """
    if not isinstance(model, Model):
        model = load_model(model)
    segmenters = choose_segmenters(model, "all", sequence, **settings)
    for segmenter in segmenters:
        segmenter.warm_up()
    data = open_dataset(
        Path(dataset),
        split,
        ["test", "val"],
        ignore,
        unpainted,
        images,
        labels,
        model_classes=[]
        if against_rest
        else [*(each.name for each in model.classes), *(mapping or {})],
        camera=CameraSettings(bit_depth, encoding),
    )
    data.checks.model_in_colour = model.in_colour
    true_classes = data.labelmap.classes
    against_rest = [against_rest] if isinstance(against_rest, str) else against_rest
    renamed = new_names(true_classes, model.classes, mapping or {}, against_rest)
    classes = match_classes(true_classes, model.classes, renamed).classes
    learnt: list[str] = []
    names, warnings = iter(data.names), FrameWarnings()
    leading = 0 if model.is_realtime else -1

    def note(image: Array, truth: Array, results: list[Result]) -> None:
        warnings.add(name := next(names), results[leading])
        if (truth != UNLABELED).any() and _has_learnt(model, image):
            learnt.append(name)
        if observe:
            observe(name, image, truth, results[leading])

    makers, examples = [each.results for each in segmenters], progress(data, "scoring")
    scores = score_results(makers, model, examples, true_classes, sequence, note, renamed)
    data.warn_of_strays()
    warnings.warn()
    if learnt:
        warn(
            f"the model learnt from {len(learnt)} of these images or from nearly equal ones, so it"
            f" scores too high; the first is {learnt[0]}"
        )
    anytime = scores[len(scores) - model.refinements :]
    return {
        "split": data.split,
        **scores[leading],
        "stages": [{"stage": number} | each for number, each in enumerate(anytime, 1)],
        "map": "real-time" if model.is_realtime else "last anytime",
        "mapping": renamed,
        "colours": {name: list(colour) for name, colour in classes},
        "learnt_images": None if model.fingerprints is None else len(learnt),
        "blind_images": warnings.blind,
        "unfamiliar_images": warnings.unfamiliar,
        "notes": model.notes,
    }


def _has_learnt(model: Model, image: Array) -> bool:
    known = model.fingerprints
    return known is not None and bool(have_duplicates(fingerprint([image]), known))
