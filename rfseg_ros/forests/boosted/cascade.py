"""One frame on its way through a cascade of stages."""

from collections.abc import Iterable, Iterator

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.auto_context import apply_auto_context
from rfseg_ros.forests.boosted.batches import batch_cells
from rfseg_ros.forests.boosted.oblivious_trees import StageScorer
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.working_image import NORMAL, Grid, Window, WorkingImage


class Cascade:
    """Holds the buffers that stages work in. Nothing in them outlasts the next `resample`."""

    # These are the current stage's.
    maps: FeatureMaps
    scores: Array
    active: Array  # bool [rows, columns]: the cells that have not exited early
    classified: int  # how many those are

    def __init__(
        self, grid: Grid, classes: int, pyramid_levels: Iterable[int], is_local: bool
    ) -> None:
        levels = set(pyramid_levels)
        self.images = {level: WorkingImage(grid.at_level(level)) for level in levels | {NORMAL}}
        self.maps_by_level = {
            level: FeatureMaps(grid.at_level(level), classes, is_local) for level in levels
        }
        self._computed: set[int] = set()
        self._has_scores = False

    def resample(self, frame: Array, window: Window | None = None) -> WorkingImage:
        """Take in a uint8 BGR frame, which is not read again."""
        self.images[NORMAL].fill(frame, window)
        self._computed, self._has_scores = set(), False
        return self.images[NORMAL]

    def compute_features(self, pyramid_level: int) -> None:
        image = self.images[pyramid_level]
        # Other levels are not made from the frame, whose detail the training images lacked.
        if pyramid_level != NORMAL:
            image.fill_from(self.images[NORMAL])
        self.maps_by_level[pyramid_level].fill(image.pixels)
        self._computed.add(pyramid_level)

    def begin_stage(
        self, pyramid_level: int, exit_threshold: int, cells: Array | None = None
    ) -> Iterator[str]:
        """Set up all that the next stage's trees need. Yields each step's name as it ends."""
        if pyramid_level not in self._computed:
            self.compute_features(pyramid_level)
            yield "features"
        previous = self.scores if self._has_scores else None
        self.maps, self._has_scores = self.maps_by_level[pyramid_level], True
        self.scores, self.active = apply_auto_context(previous, self.maps, exit_threshold, cells)
        yield "auto-context"

    def run_stage(
        self, stage: StageScorer, cells: Array | None = None, least_exit_threshold: int = 0
    ) -> Iterator[str]:
        """Run the next stage on every active cell, or on those of bool `cells`.

        Yields each step's name as it ends.
        """
        exit_threshold = max(stage.exit_threshold, least_exit_threshold)
        yield from self.begin_stage(stage.pyramid_level, exit_threshold, cells)
        batches = batch_cells(self.active, self.maps.values)
        self.classified = len(batches.cells)
        for _ in stage.add_in_slices(self.maps, batches, self.scores):
            yield "trees"
