"""How each anytime method goes from one map of a frame to the next."""

from collections.abc import Iterator

from rfseg_ros.forests.boxes import Integrals
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.ladder import AfterStep, set_up
from rfseg_ros.forests.lattice import (
    average_trees,
    integrate_class_maps,
    lattice,
)
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.scores import in_lanes
from rfseg_ros.forests.walk import Walk, at_roots
from rfseg_ros.forests.working_image import WorkingImage
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.result import interpolated_canvases, plain_canvases
from rfseg_ros.segmentation.smoothing import smooth


class BoostedRefiner:
    """A map for each stage of a ladder."""

    paint = staticmethod(interpolated_canvases)

    def __init__(self, model: Model) -> None:
        self._ladder, self._stages = set_up(model.grid, model.stages)

    def start(self, frame: Array) -> WorkingImage:
        return self._ladder.start(frame)

    def maps(self, after_step: AfterStep, smoothing: bool) -> Iterator[Array]:
        ladder = self._ladder
        for stage in self._stages:
            ladder.climb(stage, after_step)
            yield smooth(ladder.scores, ladder.planes) if smoothing else ladder.scores.copy()


class ContextRefiner:
    """The second paper's forest: a map for each level, which is the next level's context."""

    paint = staticmethod(plain_canvases)

    def __init__(self, model: Model, forest: DeepForest, stride: int) -> None:
        self._forest, self._distributions = forest, in_lanes(forest.distributions)
        self._integrals = Integrals(model.grid, forest.method, forest.lab, forest.class_maps)
        self._walk = Walk.through(forest, self._integrals)
        self._classes_read = [forest.classes_read(level) for level in range(forest.levels)]
        ys, xs = lattice(*model.grid.working_size, stride)
        self._places, self._shape = self._integrals.places(ys, xs), (ys.size, xs.size, -1)

    def start(self, frame: Array) -> WorkingImage:
        self._integrals.fill(frame)
        return self._integrals.image

    def maps(self, after_step: AfterStep, smoothing: bool) -> Iterator[Array]:
        nodes, probabilities = at_roots(self._forest.trees, len(self._places)), None
        for classes in self._classes_read:
            if probabilities is not None:
                for _ in integrate_class_maps(self._integrals, probabilities, classes):
                    after_step("context")
            for _ in self._walk.advance(self._integrals, self._places, nodes, 1):
                after_step("forest")
            probabilities = average_trees(self._distributions, nodes).reshape(self._shape)
            yield probabilities
