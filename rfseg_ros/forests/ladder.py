"""One frame on its way up a model's stages."""

from collections.abc import Callable, Sequence

from rfseg_ros.forests.boosted import Stage, StageScorer
from rfseg_ros.forests.context import inherit
from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.runs import Cover, cover_with_runs
from rfseg_ros.forests.working_image import NORMAL, Grid, WorkingImage
from rfseg_ros.kernels.arrays import Array

AfterStep = Callable[[str], None]
"""Called with each short step's name as it ends. It may raise, to abandon the frame."""


def ignore_step(_: str) -> None:
    pass


class Ladder:
    """Holds the buffers that stages work in. Nothing in them outlasts the next `start`."""

    image: WorkingImage  # these three are the current stage's
    planes: Planes
    scores: Array

    def __init__(self, grid: Grid, classes: int, zooms: set[int]) -> None:
        self._images = {zoom: WorkingImage(grid.zoomed(zoom)) for zoom in zooms | {NORMAL}}
        self._planes = {zoom: Planes(grid.zoomed(zoom), classes) for zoom in zooms}
        self._zoom: int | None = None

    def start(self, frame: Array) -> WorkingImage:
        """Take in a uint8 BGR frame, which is not read again."""
        self._images[NORMAL].fill(frame)
        self._zoom = None
        return self._images[NORMAL]

    def climb(self, stage: StageScorer, after_step: AfterStep = ignore_step) -> None:
        """Run the next stage on every cell in doubt."""
        doubtful = self.prepare(stage.zoom, stage.certainty, after_step)
        self.add_trees(
            stage, cover_with_runs(doubtful, self.planes.values), self.scores, after_step
        )

    def prepare(self, zoom: int, certainty: int, after_step: AfterStep = ignore_step) -> Array:
        """Set up all that the next stage's trees need. Returns the cells in doubt."""
        previous = None if self._zoom is None else self.scores
        if zoom != self._zoom:
            self._zoom, self.image, self.planes = zoom, self._images[zoom], self._planes[zoom]
            if zoom != NORMAL:  # not from the frame, whose detail the training images lacked
                self.image.fill_from(self._images[NORMAL])
            self.planes.fill(self.image.pixels)
            after_step("channels")
        self.scores, doubtful = inherit(previous, self.planes, certainty)
        after_step("context")
        return doubtful

    def add_trees(
        self, stage: StageScorer, cover: Cover, scores: Array, after_step: AfterStep
    ) -> None:
        for _ in stage.add_in_slices(self.planes, cover, scores):
            after_step("forest")


def set_up(grid: Grid, stages: Sequence[Stage]) -> tuple[Ladder, list[StageScorer]]:
    ladder = Ladder(grid, stages[0].leaves.shape[2], {stage.zoom for stage in stages})
    return ladder, [StageScorer(stage, grid) for stage in stages]
