"""From a dataset to a validated, calibrated model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rfseg_ros.costs import match_costs, parse_costs
from rfseg_ros.datasets.layouts import find_layout
from rfseg_ros.datasets.training_data import TrainingData
from rfseg_ros.errors import warn
from rfseg_ros.forests.model import Model
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.settings import CameraSettings, TrainingSettings
from rfseg_ros.training.examples import Examples, load_examples
from rfseg_ros.training.fitting import METHODS, fit
from rfseg_ros.training.validation import Validation, validate


class Trained(NamedTuple):
    model: Model
    images: int  # that it learnt from
    validation: Validation | None  # None without `holdout`, or with too few images


def train(
    dataset: str | os.PathLike[str],
    *,
    split: str | None = None,
    ignore: Sequence[str] = (),
    unpainted: str | None = None,
    images: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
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

    Classes keep the ids that they have among `earlier_classes`, the names of an earlier model's.
    `tell` is given each line that says what was decided about the dataset, or written into it.
    The images wait in a temporary file in the folder `scratch`, and `on_loaded` sees them first.
    """
    chosen = TrainingSettings.of(settings)
    layout = find_layout(Path(dataset), split, ["train"], images, labels)
    data = TrainingData(
        layout, ignore, unpainted, earlier_classes, CameraSettings(bit_depth, encoding)
    )
    ground_costs = match_costs(parse_costs(costs), [each.name for each in data.labelmap.classes])
    examples = load_examples(data, progress, METHODS[chosen.method].most_cells, scratch)
    if on_loaded:
        on_loaded(examples)
    data.describe_choices(tell)
    if left_out := len(data) - len(examples.pairs):
        warn(f"left out {left_out} images without a labelled pixel")
    data.warn_of_strays()
    validation = validate(examples, chosen, progress) if holdout else None
    model = replace(fit(examples, chosen, notes, progress), costs=ground_costs)
    if validation:
        model = replace(model, calibration=validation.calibration)
    elif holdout:
        warn(
            "too few images to hold any out, so there are no scores and confidence is uncalibrated"
        )
    data.save_ids(tell)
    return Trained(model, len(examples.pairs), validation)
