"""Keeping a report or a curve from replacing what was scored."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rfseg_ros.errors import InputError
from rfseg_ros.images.files import is_image

CURVE_TITLE = "Accuracy against time, drawn by rfseg"  # in the file's metadata


def check_not_among(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Under any name or link. An earlier curve is no input, even in a dataset's folder."""
    existing = [path for path in outputs if path.is_file() and not _is_curve(path)]
    if not existing:
        return
    for path in filter(Path.exists, inputs):
        if clash := next(filter(path.samefile, existing), None):
            raise InputError(f"{clash} is part of the dataset or the model; choose another output")


def images_in(folder: Path) -> Iterator[Path]:
    """At any depth, so the images and labels of every split."""
    for parent, _, names in os.walk(folder, followlinks=True):
        yield from filter(is_image, (Path(parent, name) for name in names))


def _is_curve(path: Path) -> bool:
    return CURVE_TITLE.encode() in path.read_bytes()
