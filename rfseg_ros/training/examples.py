"""A dataset at the working size that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import median_high

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import Dataset
from rfseg_ros.errors import InputError
from rfseg_ros.evaluation.duplicates import fingerprint, group_duplicates
from rfseg_ros.forests.model import MAX_GRID_SIDE
from rfseg_ros.grid.blindness import BlindCheck
from rfseg_ros.grid.low_texture import LowTexture
from rfseg_ros.grid.working_image import CELL, Grid
from rfseg_ros.images.input_checks import has_colour
from rfseg_ros.labels import UNLABELED, LabelClass
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.training.disk_cache import DiskCache, Example

MOST_CELLS = 120 * 90
_SIZE_SAMPLE = 25  # images


@dataclass(frozen=True, eq=False)
class Examples:
    classes: tuple[LabelClass, ...]
    grid: Grid
    pairs: Sequence[Example]
    class_pixels: Array
    in_colour: bool = True
    whole_pixels: int = 0  # if validation has held images out, the labelled pixels of all
    labelled: "Examples | None" = None  # the user's own, if a teacher has added to them
    unlabelled: Sequence[Path] = ()  # the dataset's other images
    corrected: Sequence[int] = ()  # the pairs whose labels began as a model's prediction

    @property
    def own(self) -> "Examples":
        """Those that the user has labelled."""
        return self.labelled or self

    @cached_property
    def fingerprints(self) -> Array:
        return fingerprint(image for image, _ in self.pairs)

    @cached_property
    def groups(self) -> Array:
        """For each image, the number that it shares with its duplicates."""
        return group_duplicates(self.fingerprints)

    def count_pixels(self) -> Array:
        """[images, classes]"""
        return np.array([count_labels(labels, len(self.classes)) for _, labels in self.pairs])

    def low_texture(self, grid: Grid) -> LowTexture:
        """Of the user's own images alone, as nobody has looked at the others."""
        return BlindCheck(grid, LowTexture()).sample(image for image, _ in self.own.pairs)


def count_labels(labels: Array, classes: int) -> Array:
    return np.bincount(labels.ravel(), minlength=256)[:classes]


def load_examples(
    dataset: Dataset,
    progress: Progress = quietly,
    most_cells: int = MOST_CELLS,
    folder: Path | None = None,
) -> Examples:
    """They are kept in a temporary file, in `folder` if one is given."""
    classes = dataset.labelmap.classes
    sample = islice(dataset.pairs, 0, None, max(len(dataset) // _SIZE_SAMPLE, 1))
    grid = choose_grid([dataset.read(pair)[1].shape for pair in sample], most_cells)
    pairs, class_pixels = DiskCache(*grid.working_size, folder), np.zeros(len(classes), np.int64)
    unlabelled, corrected = list(dataset.unlabelled), []
    for pair, (image, labels) in zip(dataset.pairs, progress(dataset, "reading"), strict=True):
        labels = cv2.resize(labels, grid.working_size, interpolation=cv2.INTER_NEAREST_EXACT)
        if (labels != UNLABELED).any():
            image = cv2.resize(image, grid.working_size, interpolation=cv2.INTER_AREA)
            if dataset.began_as_prediction(pair):
                corrected.append(len(pairs))
            pairs.append(image, labels)
            class_pixels += count_labels(labels, len(classes))
        elif path := pair[0]:
            unlabelled.append(path)
    if (present := np.count_nonzero(class_pixels)) < 2:
        raise InputError(
            f"training needs labels of at least 2 classes, but has {present} (255 is ignored)"
        )
    in_colour = any(has_colour(image) for image, _ in pairs)
    return Examples(
        classes, grid, pairs, class_pixels, in_colour, unlabelled=unlabelled, corrected=corrected
    )


def choose_grid(shapes: list[tuple[int, ...]], most_cells: int = MOST_CELLS) -> Grid:
    """The median aspect ratio at the median area, or at about `most_cells` if that is less.

    Its sides are even, so that the coarse stage can halve them.
    """
    height, width, *_ = sorted(shapes, key=lambda shape: shape[1] / shape[0])[len(shapes) // 2]
    cells = min(median_high(shape[0] * shape[1] for shape in shapes) / CELL**2, most_cells)
    scale = (cells / (height * width)) ** 0.5
    halves = (max(round(side * scale / 2), 1) for side in (height, width))
    return Grid(*(min(2 * half, MAX_GRID_SIDE) for half in halves))
