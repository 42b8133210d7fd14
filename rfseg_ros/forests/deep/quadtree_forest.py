"""The first paper's forest, which classifies each superpixel at its centre."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep.box_features import Integrals
from rfseg_ros.forests.deep.forest import DeepForest
from rfseg_ros.forests.deep.gaussians import score_gaussians
from rfseg_ros.forests.deep.score_cache import ScoreCache, spread_scores
from rfseg_ros.forests.deep.strided_grid import average_trees, strided_grid
from rfseg_ros.forests.deep.traversal import Traversal, at_roots
from rfseg_ros.forests.limits import check_can_be_halved
from rfseg_ros.forests.protocol import AfterStep
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.quadtree import (
    Superpixels,
    centre_pixels,
    find_superpixels,
    measure_cells,
    single_cells,
)
from rfseg_ros.grid.scores import in_lanes
from rfseg_ros.grid.smoothing import smooth_to_edges
from rfseg_ros.grid.upsampling import Upsampled, upsample_probabilities
from rfseg_ros.grid.working_image import Grid, Window, WorkingImage
from rfseg_ros.settings import PROPAGATION_SETTINGS, AnytimeSettings, SegmenterSettings

# The paper's quadtree has 3 to 7 levels, so its blocks have the frame's shape.
PAPER_GRID, PAPER_LARGEST_BLOCK = Grid(128, 128), 16
_SUPERPIXEL_SETTINGS = "max_variance", "smallest_block", "smoothing_rule", *PROPAGATION_SETTINGS


class QuadtreeForest(DeepForest):
    method, is_realtime = "quadtree", True

    @property
    def refinements(self) -> int:
        return 0

    def check(self, grid: Grid, classes: int) -> None:
        super().check(grid, classes)
        check_can_be_halved(grid)

    def resolve_realtime(self, settings: SegmenterSettings) -> SegmenterSettings:
        settings.refuse_changed(["stages", "preset"], "to a quadtree model")
        if settings.baseline_stride:
            settings.refuse_changed(_SUPERPIXEL_SETTINGS, "with a baseline_stride")
            settings = replace(settings, quadtree=False, propagation=False, smoothing=False)
        if settings.propagation_rule != "drift":
            settings.refuse_changed(["refresh_period"], "to the propagation_rule paper")
        return settings.with_smoothing_rule("neighbours")

    def resolve_anytime(self, settings: AnytimeSettings) -> NoReturn:
        raise InputError(
            "a quadtree model makes one mask of a frame, so there is nothing to refine;"
            " in a launch, pass anytime:=false or another anytime_model"
        )

    def realtime_scorer(self, grid: Grid, settings: SegmenterSettings) -> "QuadtreeScorer":
        return QuadtreeScorer(grid, self, settings.trees, settings.baseline_stride)

    def anytime_scorer(self, grid: Grid, settings: AnytimeSettings) -> NoReturn:
        self.resolve_anytime(settings)


class QuadtreeScorer:
    """Its scores are probabilities in 255ths."""

    classified_share = propagated_share = 0.0
    coarse_maps: FeatureMaps | None = None

    def __init__(self, grid: Grid, forest: DeepForest, trees: int, baseline_stride: int) -> None:
        self.grid, self._baseline_stride = grid, baseline_stride
        self._trees, self._levels = min(trees or forest.trees, forest.trees), forest.levels
        self._integrals = Integrals(grid, forest.method, forest.lab, 0)
        self._traversal = Traversal.through(forest, self._integrals)
        self._distributions = in_lanes(forest.distributions)
        self._gaussians = in_lanes(forest.gaussians)
        self._leaf_of = np.cumsum(~forest.is_split, dtype=np.uint32) - np.uint32(1)
        rows, columns = np.indices(grid).reshape(2, -1) // PAPER_LARGEST_BLOCK
        self._block_by_block = np.lexsort([columns, rows])  # an order that keeps boxes in the cache
        self._feature_maps = FeatureMaps(grid, 0)
        self._cache = ScoreCache(grid, forest.distributions.shape[-1])

    def resample(self, frame: Array, window: Window) -> WorkingImage:
        self._integrals.image.fill(frame, window)
        return self._integrals.image

    def compute_features(self) -> None:
        self._integrals.compute()

    def score(self, settings: SegmenterSettings, follows: bool, after_step: AfterStep) -> Array:
        if self._baseline_stride:
            probabilities = self._run_baseline()
            after_step("trees")
            return probabilities
        self._centres, sides, _ = superpixels = self._find_superpixels(settings)
        after_step("quadtree")

        if not follows:
            self._cache.forget()
        stale = self._cache.find_stale(superpixels, settings) if settings.propagation else sides > 0
        self.propagated_share = 1 - np.count_nonzero(stale.take(self._centres)) / stale.size
        after_step("propagation")

        cells = self._block_by_block[stale.ravel()[self._block_by_block]]
        self.classified_share = len(cells) / stale.size
        sides = sides.ravel()[cells]
        ys, xs = centre_pixels(cells, sides, self.grid)
        nodes = self._reach_leaves(ys, xs)
        after_step("trees")
        if self._gaussians.shape[1]:
            width, height = self.grid.working_size
            places = xs * 256 / width, ys * 256 / height, sides * (128 / self.grid.columns)
            leaves = self._leaf_of.take(nodes)
            found = score_gaussians(
                self._gaussians, leaves, *(each.astype(np.float32) for each in places)
            )
        else:
            found = average_trees(self._distributions, nodes)
        spread_scores(self._cache.scores, self._centres, cells, found)
        after_step("leaves")
        return self._cache.scores

    def smooth_to_edges(self, scores: Array) -> Array:
        self._feature_maps.fill(self._integrals.image.pixels)
        return smooth_to_edges(scores, self._feature_maps)

    def centres(self) -> Array:
        return self._centres

    def upsample(self, scores: Array) -> Upsampled:
        return upsample_probabilities(scores)

    def _find_superpixels(self, settings: SegmenterSettings) -> Superpixels:
        """Without the quadtree, propagation compares single cells."""
        pixels, grid = self._integrals.image.pixels, self.grid
        if settings.quadtree:
            limits = PAPER_LARGEST_BLOCK, settings.max_variance, settings.smallest_block
            return find_superpixels(pixels, grid, *limits)
        return measure_cells(pixels, grid) if settings.propagation else single_cells(grid)

    def _run_baseline(self) -> Array:
        """The paper's baseline: empirical probabilities [rows, columns, lanes] at spaced pixels."""
        ys, xs = (2 * each for each in strided_grid(*self._integrals.size, self._baseline_stride))
        found = average_trees(self._distributions, self._reach_leaves(ys, xs))
        return found.reshape(ys.size, xs.size, -1)

    def _reach_leaves(self, ys: Array, xs: Array) -> Array:
        places = self._integrals.places(ys, xs)
        nodes = at_roots(self._trees, len(places))
        list(self._traversal.advance(self._integrals, places, nodes, self._levels))
        return nodes
