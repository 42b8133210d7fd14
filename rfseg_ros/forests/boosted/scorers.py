"""A cascade as each of the two segmenters runs it."""

from collections.abc import Iterator, Sequence

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.batches import batch_cells
from rfseg_ros.forests.boosted.cascade import Cascade
from rfseg_ros.forests.boosted.oblivious_trees import Stage, StageScorer
from rfseg_ros.forests.boosted.score_cache import add_cached, invalidate
from rfseg_ros.forests.protocol import AfterStep
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.propagation import Changes, ScoreCache
from rfseg_ros.grid.quadtree import Superpixels
from rfseg_ros.grid.smoothing import smooth_to_edges
from rfseg_ros.grid.upsampling import Upsampled, upsample_scores
from rfseg_ros.grid.working_image import COARSE, Grid, Window, WorkingImage


class _BoostedScorer:
    def __init__(self, grid: Grid, stages: Sequence[Stage]) -> None:
        self._levels = sorted({stage.pyramid_level for stage in stages})
        self._cascade = Cascade(grid, stages[0].leaves.shape[2], self._levels, stages[0].is_local)
        self._stages = [StageScorer(stage, grid) for stage in stages]
        self.coarse_maps = self._cascade.maps_by_level.get(COARSE)

    def resample(self, frame: Array, window: Window) -> WorkingImage:
        return self._cascade.resample(frame, window)

    def upsample(self, scores: Array) -> Upsampled:
        return upsample_scores(scores)


class BoostedRealtimeScorer(_BoostedScorer):
    """Only the last stage goes by superpixels. The cache holds the sums of its leaves."""

    largest_block = 8

    def __init__(self, grid: Grid, stages: Sequence[Stage]) -> None:
        super().__init__(grid, stages)
        self.grid = grid.at_level(self._levels[-1])

    def compute_features(self) -> WorkingImage:
        for level in self._levels:
            self._cascade.compute_features(level)
        return self._cascade.images[self._levels[-1]]

    def run_coarse_stages(self, after_step: AfterStep) -> None:
        *coarse, last = self._stages
        for stage in coarse:
            for step in self._cascade.run_stage(stage):
                after_step(step)
        for step in self._cascade.begin_stage(last.pyramid_level, last.exit_threshold):
            after_step(step)

    def run_trees(
        self,
        superpixels: Superpixels | None,
        changes: Changes | None,
        cache: ScoreCache,
        after_step: AfterStep,
    ) -> tuple[Array, int]:
        cascade, stage = self._cascade, self._stages[-1]
        if superpixels is None:
            batches = batch_cells(cascade.active, cascade.maps.values)
            list(stage.add_in_slices(cascade.maps, batches, cascade.scores))
            after_step("trees")
            return cascade.scores, len(batches.cells)
        batches = invalidate(cache, superpixels, changes, cascade.active, cascade.maps)
        after_step("score cache")
        list(stage.add_in_slices(cascade.maps, batches, cache.scores))
        after_step("trees")
        add_cached(cache, superpixels.centres, cascade.active, cascade.scores)
        after_step("score cache")
        return cascade.scores, len(batches.cells)

    def feature_maps(self) -> FeatureMaps:
        return self._cascade.maps


class BoostedAnytimeScorer(_BoostedScorer):
    @property
    def scores(self) -> Array:
        return self._cascade.scores

    def run_stage(self, index: int) -> Iterator[str]:
        return self._cascade.run_stage(self._stages[index])

    def smoothed_scores(self) -> Array:
        return smooth_to_edges(self._cascade.scores, self._cascade.maps)
