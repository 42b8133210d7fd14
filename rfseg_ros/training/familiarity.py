"""Recording what the training images look like."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.familiarity import FERNS, TESTS, CoarseMaps, Familiarity, count_leaves, distance
from rfseg_ros.grid.feature_maps import (
    BLUENESS,
    BRIGHTNESS,
    CHANNELS,
    CONTRAST,
    FINENESS,
    MAGENTA,
    REDNESS,
    ROW,
    SATURATION,
    FeatureMaps,
)
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.training.disk_cache import Example, evenly_spaced
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.folds import assign_folds

_COLOURS = [BRIGHTNESS, REDNESS, BLUENESS, MAGENTA, SATURATION]
_TEXTURES = [each for each in CHANNELS if each not in _COLOURS]
_UNDIRECTED = [BRIGHTNESS, CONTRAST, FINENESS]
_BANDS = 85, 170  # thresholds of the height in the image
_SAMPLED_IMAGES = 40
_HIGH_QUANTILE, _MARGIN = 0.98, 1.2
_LEAST_LIMIT = 0.2  # however alike the training images are, a camera's frames will differ more


def fit_familiarity(examples: Examples, grid: Grid) -> Familiarity | None:
    """The limit lies beyond nearly all images' distances from the other folds.

    None if there is only one fold.
    """
    folds = assign_folds(examples.groups)
    if not folds.any():
        return None
    sample = _coarse_maps(examples, evenly_spaced(examples.pairs, _SAMPLED_IMAGES), grid)
    maps, thresholds = _choose_tests(sample, examples.is_local, np.random.default_rng(0))
    counts = np.array(
        [
            count_leaves(each.values, maps, thresholds, *each.grid)[1]
            for each in _coarse_maps(examples, examples.pairs, grid)
        ]
    )
    others = [_frequencies(counts[folds != fold]) for fold in range(folds.max() + 1)]
    distances = [distance(own, others[fold]) for own, fold in zip(counts, folds, strict=True)]
    limit = max(_MARGIN * float(np.quantile(distances, _HIGH_QUANTILE)), _LEAST_LIMIT)
    return Familiarity(maps, thresholds, _frequencies(counts), round(limit, 4))


def _coarse_maps(examples: Examples, pairs: Sequence[Example], grid: Grid) -> Iterator[FeatureMaps]:
    for image in examples.working_images(pairs, grid):
        yield CoarseMaps(image.grid, examples.is_local)(image)


def _choose_tests(
    sample: Iterable[FeatureMaps], is_local: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """On blurred maps. Only one fern reads colours, which change with the light.

    Among local maps, that of the height is blank. Their ferns read no direction, as it changes with
    the heading.
    """
    values = np.hstack([each.inside.reshape(len(each.inside), -1) for each in sample])
    textures = _UNDIRECTED if is_local else _TEXTURES
    maps = np.full((FERNS, TESTS), ROW, np.uint8)
    thresholds = np.empty_like(maps)
    thresholds[:, : len(_BANDS)] = _BANDS
    for fern in range(FERNS):
        blurred = np.add.outer(textures if fern else _COLOURS, [len(CHANNELS), 2 * len(CHANNELS)])
        chosen = rng.choice(blurred.ravel(), TESTS - len(_BANDS), replace=False)
        for test, index in enumerate(chosen, len(_BANDS)):
            maps[fern, test] = index
            thresholds[fern, test] = np.quantile(values[index], rng.uniform(0.2, 0.8))
    return maps, thresholds


def _frequencies(counts: Array) -> Array:
    total = counts.sum(axis=0)
    return (total / total[0].sum()).astype(np.float32)
