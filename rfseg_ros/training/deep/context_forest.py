"""Training the second paper's forest."""

import math
from concurrent.futures import Executor
from functools import partial

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep.context_forest import ContextForest
from rfseg_ros.forests.deep.strided_grid import strided_grid
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.deep.candidates import context_features
from rfseg_ros.training.deep.levelwise import ImageSamples, LevelwiseTrainer, Recipe
from rfseg_ros.training.examples import Examples

_TREES, _LEVELS, _CANDIDATES = 5, 15, 400
_SAMPLES = 600_000  # for each tree
_IMAGE_SHARE = 0.7  # that a tree learns from, so that the class maps err as on new images
_BALANCE = 0.8  # a pixel's chance to be drawn is its class's frequency to minus this power
_STRIDE = 2  # of the pixels that traverse the trees to make the class maps
_IMAGES_AT_STRIDE = 500  # with more, the stride grows, and memory does not


def grow_context_forest(
    examples: Examples, settings: TrainingSettings, workers: Executor, progress: Progress
) -> ContextForest:
    rng = np.random.default_rng(settings.seed)
    trees, classes = settings.trees or _TREES, len(examples.classes)
    stride = math.ceil(_STRIDE * math.sqrt(max(len(examples.pairs) / _IMAGES_AT_STRIDE, 1)))
    ys, xs = strided_grid(*examples.grid.working_size, stride)
    labels = [each[ys, xs].ravel() for _, each in examples.pairs]
    pixels = np.array([np.bincount(each, minlength=UNLABELED + 1) for each in labels])
    chances = np.stack([_chances(pixels, rng) for _ in range(trees)], axis=1)
    by_image = []
    for own, chance in zip(labels, chances, strict=True):
        tree_of, points = np.nonzero(rng.random((trees, len(own))) < chance[:, own])
        by_image.append(ImageSamples(ys, xs, tree_of, points, own[points]))
    class_maps, levels = classes * settings.context, settings.stages or _LEVELS
    propose = partial(context_features, rng)
    recipe = Recipe(
        kind=ContextForest,
        grid=examples.grid,
        lab=settings.lab,
        classes=classes,
        class_maps=class_maps,
        trees=trees,
        levels=levels,
        candidates=_CANDIDATES,
        propose=propose,
    )
    return LevelwiseTrainer(recipe, examples.pairs, by_image, rng, workers).grow(progress)


def _chances(pixels: Array, rng: np.random.Generator) -> Array:
    """One tree's chance to draw each pixel, from their counts; both are [images, labels]."""
    chosen = np.zeros(pixels.shape, np.bool_)
    chosen[rng.permutation(len(pixels))[: math.ceil(_IMAGE_SHARE * len(pixels))], :UNLABELED] = True
    totals = (pixels * chosen).sum(axis=0)
    weights = np.maximum(totals, 1) ** -_BALANCE
    return chosen * weights * min(_SAMPLES, totals.sum() / 2) / max((weights * totals).sum(), 1)
