"""Growing all trees of a deep forest together, a level at a time, for both papers' methods.

A level takes passes over the images, each made into integral images afresh, since those of a whole
dataset would fill the memory.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.forests.deep.box_features import Features, Integrals
from rfseg_ros.forests.deep.channels import FIRST_CLASS
from rfseg_ros.forests.deep.forest import GAUSSIAN, DeepForest
from rfseg_ros.forests.deep.strided_grid import average_trees, integrate_class_maps
from rfseg_ros.forests.deep.traversal import Traversal, at_roots
from rfseg_ros.grid.scores import in_lanes
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.progress import Progress
from rfseg_ros.training.deep.information_gain import (
    MOST_SAMPLES,
    THRESHOLDS,
    WIDTH,
    best_split,
    measure_candidates,
)
from rfseg_ros.training.disk_cache import Example

FEWEST_SAMPLES = 100  # of a node that is split
_POOL = 16384  # features drawn for a level, of which each node gets a random stretch
_ROWS_A_PASS = 1_500_000  # samples whose candidates' values are in memory at once
_LEAST_GAIN = 0.01  # above rounding


class Recipe(NamedTuple):
    kind: type[DeepForest]
    grid: Grid
    lab: bool
    classes: int
    class_maps: int
    trees: int
    levels: int
    candidates: int  # for each node
    propose: Callable[[int, int], Features]  # takes a count, and the class maps that exist


class ImageSamples(NamedTuple):
    """The points in an image that traverse the trees, and the samples that the trees learn from."""

    ys: Array  # working pixels; they broadcast to the shape of the class maps, if there are any
    xs: Array
    trees: Array  # these three have an entry for each sample
    points: Array
    labels: Array


class LevelwiseTrainer:
    def __init__(
        self,
        recipe: Recipe,
        images: Sequence[Example],
        by_image: list[ImageSamples],
        rng: np.random.Generator,
        workers: Executor,
    ) -> None:
        self._recipe, self._by_image, self._rng, self._workers = recipe, by_image, rng, workers
        self._images, self._buffers = images, threading.local()
        self._nodes = [
            at_roots(recipe.trees, np.broadcast(each.ys, each.xs).size) for each in by_image
        ]
        self._labels = np.concatenate([image_samples.labels for image_samples in by_image])
        self._starts = np.cumsum([0, *(len(image_samples.labels) for image_samples in by_image)])
        self._is_split = np.zeros(recipe.trees, np.bool_)
        self._distributions = np.zeros((0, recipe.classes), np.uint8)
        self._tests: list[tuple[Array, ...]] = []
        self._context: Array | None = None

    def grow(self, progress: Progress) -> Any:
        """A forest with empirical distributions alone."""
        recipe = self._recipe
        for level in progress(range(recipe.levels + 1), "growing levels"):
            first, reached = len(self._distributions), self.reached()
            counts = self._count(reached, first)
            if recipe.class_maps and level:
                self._context = in_lanes(self._distributions)
            splittable = (counts.sum(axis=1) >= FEWEST_SAMPLES) & (
                np.count_nonzero(counts, axis=1) > 1
            )
            pool = recipe.propose(_POOL, recipe.class_maps if level else 0)
            nodes = first + np.flatnonzero(splittable & (level < recipe.levels))
            choices, thresholds, gains = self._search(nodes, reached, pool)
            gained = gains > _LEAST_GAIN
            features = Features(*(part[choices[gained]] for part in pool))
            self._tests.append((*features, thresholds[gained].astype(np.int16)))
            if not gained.any():
                break
            self._split(nodes[gained], features, self._tests[-1][-1])
        operations, channels, boxes, limits = map(np.concatenate, zip(*self._tests, strict=True))
        tests, leaves = (operations, channels, boxes, limits), np.count_nonzero(~self._is_split)
        no_gaussians = np.zeros((leaves, 0, len(GAUSSIAN), recipe.classes), np.uint8)
        nodes_and_leaves = self._is_split, *tests, self._distributions, no_gaussians
        return recipe.kind(recipe.lab, *nodes_and_leaves)

    def reached(self) -> Array:
        """The node of each sample, image after image."""
        pairs = zip(self._nodes, self._by_image, strict=True)
        return np.concatenate(
            [nodes[image_samples.trees, image_samples.points] for nodes, image_samples in pairs]
        )

    def _count(self, reached: Array, first: int) -> Array:
        """Give the nodes from `first` on their distributions. Returns their samples by class."""
        classes, new = self._recipe.classes, reached >= first
        keys = (reached[new].astype(np.int64) - first) * classes + self._labels[new]
        counts = np.bincount(keys, minlength=(len(self._is_split) - first) * classes).reshape(
            -1, classes
        )
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        self._distributions = np.vstack(
            [self._distributions, np.rint(255 * shares).astype(np.uint8)]
        )
        return counts

    def _search(self, nodes: Array, reached: Array, pool: Features) -> Sequence[Array]:
        """For each node, the best feature's place in the pool, its threshold and its gain."""
        if not len(nodes):
            return [np.zeros(0, np.int64)] * 3
        shuffled = self._rng.permutation(np.flatnonzero(reached >= nodes[0]))
        by_node = shuffled[np.argsort(reached[shuffled], kind="stable")]
        starts, ends = (
            np.searchsorted(reached[by_node], nodes, side) for side in ("left", "right")
        )
        ends = np.minimum(ends, starts + MOST_SAMPLES)
        samples = [by_node[start:end] for start, end in zip(starts, ends, strict=True)]
        passes = np.cumsum(ends - starts) // _ROWS_A_PASS
        table = self._integrals().lay_out(pool)
        found = [
            self._search_together([samples[at] for at in np.flatnonzero(passes == each)], table)
            for each in np.unique(passes)
        ]
        choices, thresholds, gains = np.concatenate(found).T
        return choices.astype(np.int64), thresholds, gains

    def _search_together(self, samples: list[Array], table: Array) -> Array:
        count, sizes = self._recipe.candidates, np.array([len(each) for each in samples])
        firsts = self._rng.integers(_POOL - count + 1, size=len(samples))
        picks = self._rng.integers(sizes[:, None], size=(len(samples), THRESHOLDS))
        sample_of_row = np.concatenate(samples)
        first_of_row = firsts.repeat(sizes)
        ends = sizes.cumsum()
        values = np.zeros((len(sample_of_row), round_up(count, WIDTH)), np.int16)
        in_image_order = np.argsort(sample_of_row)
        bounds = np.searchsorted(sample_of_row[in_image_order], self._starts)

        def measure(index: int) -> None:
            if len(rows := np.sort(in_image_order[bounds[index] : bounds[index + 1]])):
                integrals, places = self._open(index)
                points = self._by_image[index].points[sample_of_row[rows] - self._starts[index]]
                order = np.argsort(points, kind="stable")  # neighbours share what is in the cache
                rows, flat = rows[order], integrals.values.ravel()
                measure_candidates(
                    flat, places[points[order]], table, first_of_row[rows], count, rows, values
                )

        def search(node: int) -> tuple[int, int, float]:
            _, labels = np.unique(self._labels[samples[node]], return_inverse=True)
            candidate, threshold, gain = best_split(
                values[ends[node] - sizes[node] : ends[node]], labels, picks[node], count
            )
            return firsts[node] + candidate, threshold, gain

        list(self._workers.map(measure, range(len(self._by_image))))
        return np.array(list(self._workers.map(search, range(len(samples)))))

    def _split(self, nodes: Array, features: Features, thresholds: Array) -> None:
        """Give the nodes children, and move every point that is at one of them down."""
        on_this_level = np.zeros(len(self._is_split), np.bool_)
        on_this_level[nodes] = True
        traversal = Traversal(
            self._integrals(), on_this_level, features, thresholds, len(on_this_level)
        )

        def advance(index: int) -> None:
            integrals, places = self._open(index)
            list(traversal.advance(integrals, places, self._nodes[index], 1))

        list(self._workers.map(advance, range(len(self._by_image))))
        self._is_split = np.pad(self._is_split | on_this_level, (0, 2 * len(nodes)))

    def _open(self, index: int) -> tuple[Integrals, Array]:
        """This thread's integral images, filled for an image, and the places of its points."""
        image_samples, integrals = self._by_image[index], self._integrals()
        integrals.fill(self._images[index][0])
        if self._context is not None:
            maps = average_trees(self._context, self._nodes[index])
            maps = maps.reshape(image_samples.ys.size, image_samples.xs.size, -1)
            list(integrate_class_maps(integrals, maps, range(len(integrals.values) - FIRST_CLASS)))
        return integrals, integrals.places(image_samples.ys, image_samples.xs)

    def _integrals(self) -> Integrals:
        if not hasattr(self._buffers, "integrals"):
            recipe = self._recipe
            self._buffers.integrals = Integrals(
                recipe.grid, recipe.kind.method, recipe.lab, recipe.class_maps
            )
        return self._buffers.integrals
