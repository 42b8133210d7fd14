"""Random inputs for kernels, and what a copy of the project leaves out."""

import shutil

import numpy as np

from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.model import LabelClass, Model
from rfseg_ros.forests.planes import BORDER, IMAGE_PLANES, ZERO, Planes, count_planes
from rfseg_ros.forests.runs import DEPTH, LEAVES
from rfseg_ros.forests.scores import blank_scores, to_probabilities
from rfseg_ros.forests.working_image import NORMAL, Grid, WorkingImage
from rfseg_ros.training.box_candidates import context_features, quadtree_features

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


def filled_planes(rng, grid, classes=2):
    planes = Planes(grid, classes)
    planes.fill(working_image(rng, grid).pixels)
    planes.fill_context(to_probabilities(random_scores(rng, grid, classes)))
    return planes


def random_stage(rng, trees, classes, zoom=NORMAL, first=False):
    planes = IMAGE_PLANES if first else count_planes(classes)
    probes = rng.integers(-BORDER, BORDER + 1, (trees, DEPTH, 2, 3)).astype(np.int16)
    probes[..., 0] = rng.integers(planes, size=probes.shape[:-1])
    probes[rng.random((trees, DEPTH)) < 0.3, 1, 0] = ZERO
    probes[0, 0] = (0, -BORDER, -BORDER), (planes - 1, BORDER, BORDER)
    thresholds = rng.choice([0, 1, 10, 60, 128, 255], (trees, DEPTH)).astype(np.uint8)
    leaves = rng.integers(-128, 128, (trees, LEAVES, classes), np.int8)
    return Stage(probes, thresholds, leaves, zoom, 255 if first else 230)


def random_model(rng, classes=3, grid=EVEN_GRID, zooms=(-1, 0, 0, 1), trees=5):
    names = tuple(LabelClass(f"class {index}", (index, 0, 255)) for index in range(classes))
    stages = (random_stage(rng, trees, classes, zoom, not at) for at, zoom in enumerate(zooms))
    return Model(names, grid, tuple(stages))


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
    return Model(names, grid, DeepForest(method, True, *arrays))


def random_scores(rng, grid, classes, limit=500):
    scores = np.tile(blank_scores(classes), (*grid, 1))
    scores[..., :classes] = rng.integers(-limit, limit + 1, (*grid, classes))
    return scores
