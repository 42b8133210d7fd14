"""Training the first paper's forest: its samples, and the Gaussians in its leaves."""

from concurrent.futures import Executor
from dataclasses import replace

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep.box_features import Features
from rfseg_ros.forests.deep.forest import MAX_LEVELS
from rfseg_ros.forests.deep.quadtree_forest import PAPER_GRID, PAPER_LARGEST_BLOCK, QuadtreeForest
from rfseg_ros.grid.quadtree import centre_pixels, find_superpixels
from rfseg_ros.grid.working_image import CELL, WorkingImage
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress
from rfseg_ros.settings import SegmenterSettings, TrainingSettings
from rfseg_ros.training.deep.candidates import quadtree_features
from rfseg_ros.training.deep.levelwise import ImageSamples, LevelwiseTrainer, Recipe
from rfseg_ros.training.examples import Examples

_TREES, _CANDIDATES = 10, 500
_SAMPLES_AN_IMAGE = 1000  # for each tree
_MOST_SAMPLES = 1_000_000  # for each tree: beyond 1,000 images, each gives fewer


def grow_quadtree_forest(
    examples: Examples, settings: TrainingSettings, workers: Executor, progress: Progress
) -> QuadtreeForest:
    rng = np.random.default_rng(settings.seed)
    trees, classes = settings.trees or _TREES, len(examples.classes)
    count = min(_SAMPLES_AN_IMAGE, -(-_MOST_SAMPLES // len(examples.pairs)))
    drawn = [
        _draw_samples(frame, labels, trees, count, settings.superpixels, rng)
        for frame, labels in progress(examples.pairs, "sampling")
    ]
    by_image = [image_samples for image_samples, _ in drawn]

    def propose(count: int, _: int) -> Features:
        return quadtree_features(rng, count, settings.fixed_box)

    recipe = Recipe(
        kind=QuadtreeForest,
        grid=PAPER_GRID,
        lab=settings.lab,
        classes=classes,
        class_maps=0,
        trees=trees,
        levels=MAX_LEVELS,
        candidates=_CANDIDATES,
        propose=propose,
    )
    trainer = LevelwiseTrainer(recipe, examples.pairs, by_image, rng, workers)
    forest = trainer.grow(progress)
    if not settings.gaussians:
        return forest
    leaves = (np.cumsum(~forest.is_split) - 1)[trainer.reached()]
    moments, done = np.zeros((len(forest.gaussians), settings.gaussians, classes, 5)), 0
    for (image_samples, sides), (_, labels) in zip(drawn, examples.pairs, strict=True):
        squares = (
            image_samples.ys[image_samples.points],
            image_samples.xs[image_samples.points],
            sides[image_samples.points],
        )
        add_moments(_at_working_size(labels), *squares, leaves[done:], moments)
        done += len(image_samples.points)
    return replace(forest, gaussians=fit_gaussians(moments))


def _at_working_size(labels: Array) -> Array:
    return cv2.resize(labels, PAPER_GRID.working_size, interpolation=cv2.INTER_NEAREST_EXACT)


def _draw_samples(
    frame: Array, labels: Array, trees: int, count: int, superpixels: bool, rng: np.random.Generator
) -> tuple[ImageSamples, Array]:
    """Up to `count` labelled samples for each tree, and each point's side in working pixels."""
    labels = _at_working_size(labels)
    if superpixels:
        image = WorkingImage(PAPER_GRID)
        image.fill(frame)
        found = find_superpixels(
            image.pixels, PAPER_GRID, PAPER_LARGEST_BLOCK, SegmenterSettings.max_variance
        )
        centres = np.flatnonzero(found.sides)
        cells = found.sides.ravel()[centres].astype(np.int64)
        (ys, xs), sides = centre_pixels(centres, cells, PAPER_GRID), cells * CELL
    else:
        ys, xs = np.unravel_index(
            rng.permutation(np.flatnonzero(labels != UNLABELED))[: trees * count], labels.shape
        )
        sides = np.ones_like(ys)
    majority = majority_labels(labels, ys, xs, sides)
    labelled = np.flatnonzero(majority != UNLABELED)
    points = np.array([rng.permutation(labelled)[:count] for _ in range(trees)], np.uint32)
    tree_of = np.arange(trees, dtype=np.uint16).repeat(points.shape[1])
    used, places = np.unique(points.ravel(), return_inverse=True)  # only these take the trees
    return ImageSamples(ys[used], xs[used], tree_of, places, majority[points.ravel()]), sides[used]


@kernel
def majority_labels(labels: Array, ys: Array, xs: Array, sides: Array) -> Array:
    """The commonest class among each square's labelled pixels, or UNLABELED if it has none."""
    majority, counts = np.empty(len(ys), np.uint8), np.zeros(UNLABELED + 1, np.int32)
    for index, side in enumerate(sides):
        top, left = ys[index] - side // 2, xs[index] - side // 2
        counts[:] = 0
        for label in labels[top : top + side, left : left + side].flat:
            counts[label] += 1
        best = counts[:UNLABELED].argmax()
        majority[index] = best if counts[best] else UNLABELED
    return majority


@kernel
def add_moments(
    labels: Array, ys: Array, xs: Array, sides: Array, leaves: Array, moments: Array
) -> None:
    """Add the squares' pixels to `moments` [leaves, halves, classes, (1, x, y, x², y²)]."""
    height, width = labels.shape
    for index, side in enumerate(sides):
        top, left = ys[index] - side // 2, xs[index] - side // 2
        for row in range(top, top + side):
            for column in range(left, left + side):
                if labels[row, column] != UNLABELED:
                    at = leaves[index], column * moments.shape[1] // width, labels[row, column]
                    x, y = (column + 0.5) * 256 / width, (row + 0.5) * 256 / height
                    for part, value in enumerate((1.0, x, y, x * x, y * y)):
                        moments[at][part] += value


def fit_gaussians(moments: Array) -> Array:
    """A forest's `gaussians`. Equation 8 gives each class that occurs in a leaf the same weight."""
    pixels = moments[..., :1]
    means, squares = np.split(moments[..., 1:] / np.maximum(pixels, 1), 2, axis=-1)
    parts = [255 * (pixels > 0), means, np.sqrt(np.maximum(squares - means**2, 0))]
    rounded = np.rint(np.concatenate(parts, axis=-1)).clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(rounded.swapaxes(2, 3))
