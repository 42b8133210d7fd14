"""Random inputs for kernels, and what a copy of the project leaves out."""

import shutil

import numpy as np

from rfseg_ros.forests.boosted.batches import DEPTH, LEAVES
from rfseg_ros.forests.boosted.forest import BoostedForest
from rfseg_ros.forests.boosted.oblivious_trees import Stage
from rfseg_ros.forests.deep.context_forest import ContextForest
from rfseg_ros.forests.deep.quadtree_forest import QuadtreeForest
from rfseg_ros.forests.model import Model
from rfseg_ros.grid.feature_maps import BORDER, IMAGE_MAPS, ZERO, FeatureMaps, count_feature_maps
from rfseg_ros.grid.framing import Framing
from rfseg_ros.grid.scores import blank_scores, to_probabilities
from rfseg_ros.grid.working_image import NORMAL, Grid, WorkingImage
from rfseg_ros.labels import LabelClass
from rfseg_ros.training.deep.candidates import context_features, quadtree_features

# One cell, thin ones, and sizes on and around vector and block boundaries.
GRIDS = [Grid(1, 1), Grid(1, 70), Grid(19, 1), Grid(9, 13), Grid(16, 64), Grid(21, 65)]
EVEN_GRID = Grid(10, 14)
CLASS_COUNTS = [2, 11, 16, 17, 255]
LITTER = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")


def blocky_frame(rng, height, width):
    """Flat rectangles of many sizes, some of them noisy."""
    frame = np.full((height, width, 3), 128.0)
    for _ in range(12):
        (top, bottom), (left, right) = (np.sort(rng.integers(0, n + 1, 2)) for n in (height, width))
        patch = frame[top:bottom, left:right]
        patch[:] = rng.normal(rng.uniform(0, 255, 3), rng.choice([0, 4, 11, 90]), patch.shape)
    return frame.clip(0, 255).astype(np.uint8)


def working_image(rng, grid):
    image = WorkingImage(grid)
    image.fill(blocky_frame(rng, *grid.working_size[::-1]))
    return image


def filled_feature_maps(rng, grid, classes=2, is_local=False):
    maps = FeatureMaps(grid, classes, is_local)
    maps.fill(working_image(rng, grid).pixels)
    maps.fill_context(to_probabilities(random_scores(rng, grid, classes)))
    return maps


def random_stage(rng, trees, classes, pyramid_level=NORMAL, first=False, is_local=False):
    maps = IMAGE_MAPS if first else count_feature_maps(classes)
    feature_offsets = rng.integers(-BORDER, BORDER + 1, (trees, DEPTH, 2, 3)).astype(np.int16)
    feature_offsets[..., 0] = rng.integers(maps, size=feature_offsets.shape[:-1])
    feature_offsets[rng.random((trees, DEPTH)) < 0.3, 1, 0] = ZERO
    feature_offsets[0, 0] = (0, -BORDER, -BORDER), (maps - 1, BORDER, BORDER)
    thresholds = rng.choice([0, 1, 10, 60, 128, 255], (trees, DEPTH)).astype(np.uint8)
    leaves = rng.integers(-128, 128, (trees, LEAVES, classes), np.int8)
    return Stage(
        feature_offsets, thresholds, leaves, pyramid_level, 255 if first else 230, is_local
    )


def random_model(rng, classes=3, grid=EVEN_GRID, pyramid_levels=(-1, 0, 0, 1), trees=5, scale=0.0):
    names = tuple(LabelClass(f"class {index}", (index, 0, 255)) for index in range(classes))
    stages = (
        random_stage(rng, trees, classes, pyramid_level, not at, scale > 0)
        for at, pyramid_level in enumerate(pyramid_levels)
    )
    return Model(names, grid, BoostedForest(tuple(stages)), framing=Framing(scale=scale))


def random_deep_model(rng, method, classes=3, grid=EVEN_GRID, trees=3, levels=5, sides=0):
    is_split, parts, open_nodes = [], [], trees
    for level in range(levels + 1):
        splits = (rng.random(open_nodes) < 0.8) & (level < levels)
        splits[0] = level < levels
        count = splits.sum()
        parts.append(
            quadtree_features(rng, count, False)
            if method == "quadtree"
            else context_features(rng, count, classes if level else 0)
        )
        is_split, open_nodes = [*is_split, *splits], 2 * count
    features = [np.concatenate(each) for each in zip(*parts, strict=True)]
    thresholds = rng.choice([-200, 0, 300, 3000], sum(is_split)).astype(np.int16)
    distributions = np.uint8(255 * rng.dirichlet(np.full(classes, 0.3), len(is_split)))
    gaussians = rng.integers(256, size=(is_split.count(False), sides, 5, classes), dtype=np.uint8)
    arrays = np.array(is_split), *features, thresholds, distributions, gaussians
    names = tuple(LabelClass(f"class {index}", (index, 0, 255)) for index in range(classes))
    kind = {"quadtree": QuadtreeForest, "context": ContextForest}[method]
    return Model(names, grid, kind(True, *arrays))


def random_scores(rng, grid, classes, limit=500):
    scores = np.tile(blank_scores(classes), (*grid, 1))
    scores[..., :classes] = rng.integers(-limit, limit + 1, (*grid, classes))
    return scores
