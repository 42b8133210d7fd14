"""The second paper's forest: each level makes a map, which is the next level's auto-context."""

from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep.box_features import Integrals
from rfseg_ros.forests.deep.channels import FIRST_CLASS
from rfseg_ros.forests.deep.forest import DeepForest
from rfseg_ros.forests.deep.strided_grid import average_trees, integrate_class_maps, strided_grid
from rfseg_ros.forests.deep.traversal import Traversal, at_roots
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.scores import in_lanes
from rfseg_ros.grid.upsampling import Upsampled, upsample_probabilities
from rfseg_ros.grid.working_image import Grid, Window, WorkingImage
from rfseg_ros.settings import AnytimeSettings, SegmenterSettings


class ContextForest(DeepForest):
    method, is_realtime = "context", False

    @property
    def refinements(self) -> int:
        return self.levels

    @property
    def class_maps(self) -> int:
        return self.distributions.shape[1] if (self.channels >= FIRST_CLASS).any() else 0

    def classes_read(self, level: int) -> list[int]:
        """Those whose maps are read by the tests on a level, counted from 0."""
        first, last = (
            self.is_split[:end].sum() for end in [0, *self._level_ends][level : level + 2]
        )
        channels = np.unique(self.channels[first:last])
        return (channels[channels >= FIRST_CLASS] - FIRST_CLASS).tolist()

    def resolve_realtime(self, settings: SegmenterSettings) -> NoReturn:
        raise InputError(
            "a context model reads its own maps of every pixel, so it cannot go by superpixels;"
            " in a launch, pass it as anytime_model, or pass realtime:=false"
        )

    def resolve_anytime(self, settings: AnytimeSettings) -> AnytimeSettings:
        return settings

    def realtime_scorer(self, grid: Grid, settings: SegmenterSettings) -> NoReturn:
        self.resolve_realtime(settings)

    def anytime_scorer(self, grid: Grid, settings: AnytimeSettings) -> "ContextScorer":
        return ContextScorer(grid, self, settings.stride)


class ContextScorer:
    """Its stages are the trees' levels, and its scores are probabilities in 255ths."""

    scores: Array
    coarse_maps: FeatureMaps | None = None

    def __init__(self, grid: Grid, forest: ContextForest, stride: int) -> None:
        self._trees, self._distributions = forest.trees, in_lanes(forest.distributions)
        self._integrals = Integrals(grid, forest.method, forest.lab, forest.class_maps)
        self._traversal = Traversal.through(forest, self._integrals)
        self._classes_read = [forest.classes_read(level) for level in range(forest.levels)]
        ys, xs = strided_grid(*grid.working_size, stride)
        self._places, self._shape = self._integrals.places(ys, xs), (ys.size, xs.size, -1)

    def resample(self, frame: Array, window: Window) -> WorkingImage:
        self._integrals.image.fill(frame, window)
        return self._integrals.image

    def run_stage(self, index: int) -> Iterator[None]:
        if index == 0:
            self._integrals.compute()
            self._nodes = at_roots(self._trees, len(self._places))
        else:
            yield from integrate_class_maps(self._integrals, self.scores, self._classes_read[index])
        yield from self._traversal.advance(self._integrals, self._places, self._nodes, 1)
        self.scores = average_trees(self._distributions, self._nodes).reshape(self._shape)

    def smoothed_scores(self) -> Array:
        """The paper does not smooth."""
        return self.scores

    def upsample(self, scores: Array) -> Upsampled:
        return upsample_probabilities(scores)
