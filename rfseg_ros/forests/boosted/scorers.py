"""A cascade as each of the two segmenters runs it."""

from collections.abc import Iterator, Sequence

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.cascade import Cascade
from rfseg_ros.forests.boosted.oblivious_trees import Stage, StageScorer
from rfseg_ros.forests.boosted.propagation import EXIT_THRESHOLD, Propagation
from rfseg_ros.forests.protocol import AfterStep
from rfseg_ros.grid.quadtree import single_cells
from rfseg_ros.grid.smoothing import smooth_to_edges
from rfseg_ros.grid.upsampling import Upsampled, upsample_scores
from rfseg_ros.grid.working_image import COARSE, NORMAL, PYRAMID_LEVELS, Grid, Window, WorkingImage
from rfseg_ros.settings import SegmenterSettings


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
    """Propagation needs one coarse stage, and serves the stages of the normal pyramid level."""

    classified_share = propagated_share = 0.0

    def __init__(self, grid: Grid, stages: Sequence[Stage]) -> None:
        super().__init__(grid, stages)
        self._coarse, self._normal, self._fine = (
            [each for each in self._stages if each.pyramid_level == level]
            for level in PYRAMID_LEVELS
        )
        self._can_propagate = len(self._coarse) == 1 and bool(self._normal)
        self._propagation = Propagation(grid, stages[0].leaves.shape[2])

    def compute_features(self) -> None:
        for level in self._levels:
            self._cascade.compute_features(level)

    def score(self, settings: SegmenterSettings, follows: bool, after_step: AfterStep) -> Array:
        cascade, propagates = self._cascade, settings.propagation and self._can_propagate
        pixels, plan = cascade.images[NORMAL].pixels, None
        if propagates:
            plan = self._propagation.plan(pixels, settings, follows)
            after_step("motion")
        self._is_averaged = bool(plan and plan.is_moving and not self._fine)  # over frames
        if plan:
            self._run(self._coarse, after_step, plan.coarse_cells)
            cascade.scores = self._propagation.blend(plan, cascade.scores)
            after_step("propagation")
            for stage in self._normal:
                self._run([stage], after_step, plan.cells, EXIT_THRESHOLD if plan.is_moving else 0)
                self._propagation.keep(cascade.scores, cascade.active)
                after_step("propagation")
        elif propagates:
            coarse = self._run(self._coarse, after_step)
            self._propagation.start(pixels, coarse, self._run(self._normal, after_step))
            after_step("propagation")
        else:
            self._run(self._coarse + self._normal, after_step)
        self._run(self._fine, after_step)
        self.classified_share = cascade.classified / cascade.active.size
        self.propagated_share = plan.matched_share if plan else 0.0
        return cascade.scores

    def smooth_to_edges(self, scores: Array) -> Array:
        return smooth_to_edges(scores, self._cascade.maps, gently=self._is_averaged)

    def centres(self) -> Array:
        return single_cells(self._cascade.maps.grid).centres

    def _run(
        self,
        stages: Sequence[StageScorer],
        after_step: AfterStep,
        cells: Array | None = None,
        least_exit_threshold: int = 0,
    ) -> Array:
        for stage in stages:
            for step in self._cascade.run_stage(stage, cells, least_exit_threshold):
                after_step(step)
        return self._cascade.scores


class BoostedAnytimeScorer(_BoostedScorer):
    @property
    def scores(self) -> Array:
        return self._cascade.scores

    def run_stage(self, index: int) -> Iterator[str]:
        return self._cascade.run_stage(self._stages[index])

    def smoothed_scores(self) -> Array:
        return smooth_to_edges(self._cascade.scores, self._cascade.maps)
