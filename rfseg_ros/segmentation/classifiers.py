"""How each method that runs in real time scores the superpixels of a frame."""

import numpy as np

from rfseg_ros.forests.boxes import Integrals
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.gaussians import score_gaussians
from rfseg_ros.forests.ladder import AfterStep, set_up
from rfseg_ros.forests.lattice import average_trees, lattice
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.scores import in_lanes
from rfseg_ros.forests.walk import Walk, at_roots
from rfseg_ros.forests.working_image import WorkingImage
from rfseg_ros.kernels.arrays import Array, aligned_zeros
from rfseg_ros.segmentation.propagation import Changes, spread_scores
from rfseg_ros.segmentation.quadtree import PAPER_LARGEST_BLOCK, Superpixels, centre_pixels
from rfseg_ros.segmentation.result import interpolated_canvases, plain_canvases
from rfseg_ros.segmentation.verdicts import Verdicts


class BoostedClassifier:
    """The first stages of a ladder. Only the last of them goes by superpixels."""

    largest_block, smoothing_rule, propagation_rule = 8, "edges", "drift"
    paint = staticmethod(interpolated_canvases)

    def __init__(self, model: Model, stages: int) -> None:
        self._ladder, self._stages = set_up(model.grid, model.stages[:stages])
        self.grid = model.grid.zoomed(self._stages[-1].zoom)
        self._verdicts = Verdicts(self.grid, len(model.classes))

    def start(self, frame: Array) -> WorkingImage:
        """Take in a frame, and return it on the model's grid."""
        return self._ladder.start(frame)

    def prepare(self, after_step: AfterStep) -> WorkingImage:
        """Do all that comes before the superpixels. Returns the image to find them in."""
        *earlier, last = self._stages
        for stage in earlier:
            self._ladder.climb(stage, after_step)
        self._doubtful = self._ladder.prepare(last.zoom, last.certainty, after_step)
        return self._ladder.image

    def renew(
        self, superpixels: Superpixels, changes: Changes, least: int, after_step: AfterStep
    ) -> tuple[Array, int]:
        """All cells' scores, until the next frame, and how many cells went through the trees."""
        ladder, verdicts = self._ladder, self._verdicts
        cover = verdicts.reopen(superpixels, changes, self._doubtful, ladder.planes, least)
        after_step("propagation")
        ladder.add_trees(self._stages[-1], cover, verdicts.sums, after_step)
        verdicts.add_to(ladder.scores, superpixels.owners, self._doubtful)
        return ladder.scores, len(cover.cells)

    def planes(self) -> Planes:
        return self._ladder.planes


class QuadtreeClassifier:
    """The first paper's forest. Its scores are probabilities in 255ths."""

    largest_block, smoothing_rule, propagation_rule = PAPER_LARGEST_BLOCK, "neighbours", "paper"
    paint = staticmethod(plain_canvases)

    def __init__(self, model: Model, forest: DeepForest, trees: int) -> None:
        self.grid = model.grid
        self._trees, self._levels = min(trees or forest.trees, forest.trees), forest.levels
        self._integrals = Integrals(model.grid, forest.method, forest.lab, 0)
        self._walk = Walk.through(forest, self._integrals)
        self._distributions, self._gaussians = (
            in_lanes(forest.distributions),
            in_lanes(forest.gaussians),
        )
        self._leaf_of = np.cumsum(~forest.is_split, dtype=np.uint32) - np.uint32(1)
        rows, columns = np.indices(model.grid).reshape(2, -1) // self.largest_block
        self._tile_by_tile = np.lexsort([columns, rows])  # an order that keeps boxes in the cache
        self._planes = Planes(model.grid, 0)
        self._scores = aligned_zeros((*model.grid, self._distributions.shape[1]), np.int16)

    def start(self, frame: Array) -> WorkingImage:
        self._integrals.fill(frame)
        return self._integrals.image

    def prepare(self, _: AfterStep) -> WorkingImage:
        return self._integrals.image

    def renew(
        self, superpixels: Superpixels, changes: Changes, _: int, after_step: AfterStep
    ) -> tuple[Array, int]:
        cells = self._tile_by_tile[changes.stale.ravel()[self._tile_by_tile]]
        sides = superpixels.sides.ravel()[cells]
        ys, xs = centre_pixels(cells, sides, self.grid)
        nodes = self._reach_leaves(ys, xs)
        after_step("forest")
        if self._gaussians.shape[1]:
            width, height = self.grid.working_size
            places = xs * 256 / width, ys * 256 / height, sides * (128 / self.grid.columns)
            leaves = self._leaf_of.take(nodes)
            found = score_gaussians(
                self._gaussians, leaves, *(each.astype(np.float32) for each in places)
            )
        else:
            found = average_trees(self._distributions, nodes)
        spread_scores(self._scores, superpixels.owners, cells, found)
        after_step("leaves")
        return self._scores, len(cells)

    def every(self, stride: int) -> Array:
        """The paper's baseline: empirical probabilities [rows, columns, lanes] at spaced pixels."""
        ys, xs = (2 * each for each in lattice(*self._integrals.size, stride))
        found = average_trees(self._distributions, self._reach_leaves(ys, xs))
        return found.reshape(ys.size, xs.size, -1)

    def planes(self) -> Planes:
        self._planes.fill(self._integrals.image.pixels)
        return self._planes

    def _reach_leaves(self, ys: Array, xs: Array) -> Array:
        places = self._integrals.places(ys, xs)
        nodes = at_roots(self._trees, len(places))
        list(self._walk.advance(self._integrals, places, nodes, self._levels))
        return nodes
