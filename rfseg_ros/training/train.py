"""From a dataset to a validated, calibrated model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rfseg_ros.costs import match_costs, parse_costs
from rfseg_ros.datasets.layouts import find_layout
from rfseg_ros.datasets.training_data import TrainingData
from rfseg_ros.errors import InputError, warn
from rfseg_ros.forests.model import Model
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.recordings.photographs import Photographs
from rfseg_ros.recordings.recording import Recording
from rfseg_ros.settings import DEFAULT_TEACHER, CameraSettings, TrainingSettings
from rfseg_ros.training.examples import Examples, load_examples
from rfseg_ros.training.fitting import fit
from rfseg_ros.training.teacher.pseudo_labels import FULL_TRUST, make_labeller
from rfseg_ros.training.thin_classes import warn_of_thin_classes
from rfseg_ros.training.validation import Validation, validate
from rfseg_ros.training.view import choose_view

PathLike = str | os.PathLike[str]


class Trained(NamedTuple):
    model: Model
    images: int  # with the user's labels, that it learnt from
    validation: Validation | None  # None without `holdout`, or with too few images
    frames: int = 0  # with the teacher's labels


def train(
    dataset: PathLike,
    *,
    split: str | None = None,
    ignore: Sequence[str] = (),
    unpainted: str | None = None,
    images: PathLike | None = None,
    labels: PathLike | None = None,
    unlabelled: PathLike | Sequence[PathLike] | None = None,
    topic: str = "",
    teacher: PathLike | None = None,
    bit_depth: int = CameraSettings.bit_depth,
    encoding: str = CameraSettings.encoding,
    earlier_classes: Sequence[str] = (),
    costs: str = "",
    notes: str = "",
    holdout: bool = True,
    scratch: Path | None = None,
    progress: Progress = quietly,
    on_loaded: Callable[[Examples], None] | None = None,
    tell: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Trained:
    """Train on a dataset. Other keywords are `TrainingSettings`.

    With `unlabelled` recordings or a `teacher`, it also learns from the teacher's labels of their
    frames, and of the dataset's own images that have none.
    Classes keep the ids that they have among `earlier_classes`, the names of an earlier model's.
    `tell` is given each line that says what was decided about the dataset, or written into it.
    The images wait in a temporary file in the folder `scratch`, and `on_loaded` sees them first.
    """
    chosen, camera = TrainingSettings.of(settings), CameraSettings(bit_depth, encoding)
    is_taught = unlabelled is not None or teacher is not None
    teacher = os.fspath(DEFAULT_TEACHER if teacher is None else teacher)
    recordings = _open_recordings(unlabelled, topic, camera)
    layout = find_layout(Path(dataset), split, ["train"], images, labels, is_taught)
    data = TrainingData(layout, ignore, unpainted, earlier_classes, camera)
    ground_costs = match_costs(parse_costs(costs), [each.name for each in data.labelmap.classes])
    examples = load_examples(data, chosen, progress, scratch)
    if on_loaded:
        on_loaded(examples)
    data.describe_choices(tell)
    if not is_taught and (left_out := len(data) - examples.images):
        warn(f"left out {left_out} images without a labelled pixel")
    data.warn_of_strays()
    warn_of_thin_classes(examples)
    if chosen.method == "boosted":
        examples = replace(examples, view=_settle_view(examples, chosen.view, tell))

    labeller = None
    if is_taught:
        if examples.unlabelled:
            recordings.append(Photographs(Path(dataset), list(examples.unlabelled), camera))
        labeller = make_labeller(teacher, examples, recordings, chosen.seed, scratch, progress)
    validation = validate(examples, chosen, progress, labeller) if holdout else None
    trust = validation.comparison.trust if validation and validation.comparison else FULL_TRUST
    frames = 0
    if labeller and trust:
        examples, frames = labeller.extend(examples, trust, progress=progress), labeller.frames
        notes = f"{notes} {_describe_teaching(teacher, frames)}".strip()

    model = replace(fit(examples, chosen, notes, progress), costs=ground_costs)
    if validation:
        model = replace(model, calibration=validation.calibration)
    elif holdout:
        warn(
            "too few images to hold any out, so there are no scores and confidence is uncalibrated"
        )
    data.save_ids(tell)
    return Trained(model, examples.own.images, validation, frames)


def _settle_view(examples: Examples, wanted: str, tell: Callable[[str], None]) -> str:
    if wanted != "auto":
        return wanted
    view, reason = choose_view(examples)
    tell(f"The view is taken to be {view}, as {reason}. If that is wrong, set --view.")
    return view


def _open_recordings(
    paths: PathLike | Sequence[PathLike] | None, topic: str, camera: CameraSettings
) -> list[Recording]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    if topic and not paths:
        raise InputError("a topic needs a bag, which --unlabelled names")
    return [open_recording(Path(each), topic, camera) for each in paths]


def _describe_teaching(teacher: str, frames: int) -> str:
    # A model is passed on to others, who have no business with this machine's paths.
    name = Path(teacher).resolve().name if Path(teacher).is_dir() else teacher
    learnt = f"{frames} model-labelled frames" if frames else "model-labelled pixels"
    return f"It also learnt from {learnt}; their teacher was {name}."
