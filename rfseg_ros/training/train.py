"""From a dataset to a validated, calibrated model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.errors import warn
from rfseg_ros.forests.model import Model
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.settings import TrainingSettings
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
    notes: str = "",
    holdout: bool = True,
    scratch: Path | None = None,
    progress: Progress = quietly,
    on_loaded: Callable[[Examples], None] | None = None,
    **settings: Any,
) -> Trained:
    """Train on a dataset's folder. Other keywords are `TrainingSettings`.

    The images wait in a temporary file in the folder `scratch`, and `on_loaded` sees them first.
    """
    chosen = TrainingSettings.of(settings)
    data = open_dataset(Path(dataset), split, ["train"], ignore, unpainted, images, labels)
    examples = load_examples(data, progress, METHODS[chosen.method].most_cells, scratch)
    if on_loaded:
        on_loaded(examples)
    if left_out := len(data) - len(examples.pairs):
        warn(f"left out {left_out} images without a labelled pixel")
    data.warn_of_strays()
    validation = validate(examples, chosen, progress) if holdout else None
    model = fit(examples, chosen, notes, progress)
    if validation:
        model = replace(model, calibration=validation.calibration)
    elif holdout:
        warn(
            "too few images to hold any out, so there are no scores and confidence is uncalibrated"
        )
    return Trained(model, len(examples.pairs), validation)
