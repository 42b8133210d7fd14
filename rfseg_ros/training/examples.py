"""A dataset at the working size that suits it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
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
from rfseg_ros.grid.blindness import sample_low_texture
from rfseg_ros.grid.framing import Framing, grid_of_area
from rfseg_ros.grid.low_texture import LowTexture
from rfseg_ros.grid.working_image import CELL, Grid, WorkingImage
from rfseg_ros.images.input_checks import has_colour
from rfseg_ros.labels import UNLABELED, LabelClass
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.disk_cache import DiskCache, Example

MOST_CELLS = 120 * 90
_CONTEXT_CELLS = 150 * 150  # its paper classifies every pixel of images this large
_SIZE_SAMPLE = 25  # images
LONGEST_PIECE = 1024  # working pixels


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
    framing: Framing = field(default_factory=Framing)
    view: str = "forward"
    shrinkage: float = 1  # working pixels for each pixel of the median image
    sources: Array | None = None  # the fingerprints of the whole images, if pairs are their pieces

    @property
    def own(self) -> "Examples":
        """Those that the user has labelled."""
        return self.labelled or self

    @property
    def images(self) -> int:
        return len(self.pairs if self.sources is None else self.sources)

    @property
    def is_local(self) -> bool:
        """Whether a cell's place in the image must not count."""
        return self.view == "overhead" or self.framing.scale > 0

    @cached_property
    def labelled_share(self) -> float:
        return int(self.class_pixels.sum()) / sum(labels.size for _, labels in self.pairs)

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
        return sample_low_texture(self.working_images(self.own.pairs, grid))

    def working_images(self, pairs: Sequence[Example], grid: Grid) -> Iterator[WorkingImage]:
        """As a model with this grid sees them."""
        for frame, labels in pairs:
            own = Grid(*(side // CELL for side in labels.shape))
            image = WorkingImage(own if self.framing.keeps_proportions else grid)
            image.fill(frame)
            yield image

    def at_working_size(self, image: Array) -> Array:
        size = self.framing.grid_for(self.grid, *image.shape[:2]).working_size
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)

    def pieces(self, image: Array) -> list[Array]:
        """Of an image at its working size. A fixed scale may leave it too large to read often."""
        if not self.framing.scale:
            return [image]
        down, across = (_cuts(side) for side in image.shape[:2])
        return [piece for row in np.split(image, down) for piece in np.split(row, across, axis=1)]


def _cuts(pixels: int) -> Array:
    """Into nearly equal parts, each with an even number of cells."""
    count, step = math.ceil(pixels / LONGEST_PIECE), 2 * CELL
    return np.arange(1, count) * (pixels // step) // count * step


def count_labels(labels: Array, classes: int) -> Array:
    return np.bincount(labels.ravel(), minlength=256)[:classes]


def load_examples(
    dataset: Dataset,
    settings: TrainingSettings | None = None,
    progress: Progress = quietly,
    folder: Path | None = None,
) -> Examples:
    """They are kept in a temporary file, in `folder` if one is given."""
    empty = _plan_sizes(dataset, settings or TrainingSettings())
    pairs, class_pixels = DiskCache(folder), np.zeros(len(empty.classes), np.int64)
    unlabelled, sources = list(dataset.unlabelled), []
    corrected: list[int] = []
    for pair, (image, labels) in zip(dataset.pairs, progress(dataset, "reading"), strict=True):
        image, first = empty.at_working_size(image), len(pairs)
        labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for piece, own in zip(empty.pieces(image), empty.pieces(labels), strict=True):
            if (own != UNLABELED).any():
                pairs.append(piece, own)
                class_pixels += count_labels(own, len(empty.classes))
        if len(pairs) == first:
            unlabelled += filter(None, pair[:1])
            continue
        if dataset.began_as_prediction(pair):
            corrected += range(first, len(pairs))
        if empty.framing.scale:
            sources.append(fingerprint([image]))
    if (present := np.count_nonzero(class_pixels)) < 2:
        raise InputError(
            f"training needs labels of at least 2 classes, but has {present} (255 is ignored)"
        )
    return replace(
        empty,
        pairs=pairs,
        class_pixels=class_pixels,
        in_colour=any(has_colour(image) for image, _ in pairs),
        unlabelled=unlabelled,
        corrected=corrected,
        sources=np.vstack(sources) if sources else None,
    )


def _plan_sizes(dataset: Dataset, settings: TrainingSettings) -> Examples:
    """Without any pairs yet. The papers stretch every image to one size."""
    sample = islice(dataset.pairs, 0, None, max(len(dataset) // _SIZE_SAMPLE, 1))
    shapes = [dataset.read(pair)[1].shape for pair in sample]
    area, scale = median_high(map(math.prod, shapes)), float(settings.scale)
    if size := settings.working_size():
        grid = grid_of_area(math.prod(size) / CELL**2, *reversed(size))
    elif scale:
        scaled = [(math.ceil(height * scale), math.ceil(width * scale)) for height, width in shapes]
        grid = choose_grid(scaled)
    else:
        grid = choose_grid(shapes, _CONTEXT_CELLS if settings.method == "context" else MOST_CELLS)
    return Examples(
        classes=dataset.labelmap.classes,
        grid=grid,
        pairs=(),
        class_pixels=np.zeros(0),
        framing=Framing(settings.method == "boosted", scale),
        shrinkage=scale or math.sqrt(math.prod(grid.working_size) / area),
    )


def choose_grid(shapes: Sequence[tuple[int, ...]], most_cells: int = MOST_CELLS) -> Grid:
    """The median aspect ratio at the median area, or at about `most_cells` if that is less."""
    height, width, *_ = sorted(shapes, key=lambda shape: shape[1] / shape[0])[len(shapes) // 2]
    cells = min(median_high(shape[0] * shape[1] for shape in shapes) / CELL**2, most_cells)
    return grid_of_area(cells, height, width)
