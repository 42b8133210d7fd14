"""What the last real-time stage's trees said of each cell, kept from frame to frame."""

import numpy as np

from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.runs import RUN, Cover, cover_with_runs
from rfseg_ros.forests.scores import LANES
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.kernels.arrays import Array, aligned_zeros, round_up
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, splat, store
from rfseg_ros.segmentation.propagation import Changes
from rfseg_ros.segmentation.quadtree import Superpixels

_BUSY = 0.4  # of the grid: until runs cover more, none has to wait


class Verdicts:
    """`sums` are int16 [rows, columns, lanes]: the leaves that each cell's superpixel reached."""

    def __init__(self, grid: Grid, classes: int) -> None:
        self.sums = aligned_zeros((*grid, round_up(classes, LANES)), np.int16)
        self._owed = np.ones(grid, np.bool_)

    def reopen(
        self,
        superpixels: Superpixels,
        changes: Changes,
        doubtful: Array,
        planes: Planes,
        least: int,
    ) -> Cover:
        """The centres that need the trees, whose sums are now zero.

        The tests cost as much for one cell of a run as for all. So in a busy frame, a run with
        fewer than `least` such centres keeps its verdicts until it has more, or has its turn.
        """
        self._owed |= changes.stale | ~doubtful
        wanted = self._owed & doubtful & (superpixels.sides > 0)
        cover = cover_with_runs(wanted, planes.values)
        if len(cover.runs) * RUN > _BUSY * wanted.size:
            cover = cover_with_runs(wanted, planes.values, np.where(changes.due, 1, least))
        _clear(cover.cells, self._owed.ravel(), self.sums)
        return cover

    def add_to(self, scores: Array, owners: Array, doubtful: Array) -> None:
        """Add to each cell in doubt the verdict on its superpixel, unless the centre is settled."""
        _spread(self.sums, owners.ravel(), doubtful.ravel(), scores)


@kernel
def _clear(cells: Array, owed: Array, sums: Array) -> None:
    lanes = sums.shape[2]
    for cell in cells:
        owed[cell] = False
        for lane in range(0, lanes, LANES):
            store(sums, cell * lanes + lane, splat(np.int16(0), LANES))


@kernel
def _spread(sums: Array, owners: Array, doubtful: Array, scores: Array) -> None:
    """Every cell keeps a copy, for when it becomes a centre and has to wait."""
    lanes = scores.shape[2]
    for lane in range(0, lanes, LANES):
        for cell in range(len(owners)):
            owner, at = owners[cell], cell * lanes + lane
            # Multiplying by 0 or 1 is quicker than branching on what no CPU can predict.
            verdict = load(sums, owner * lanes + lane, LANES) * np.int16(doubtful[owner])
            store(sums, at, verdict)
            store(scores, at, load(scores, at, LANES) + verdict * np.int16(doubtful[cell]))
