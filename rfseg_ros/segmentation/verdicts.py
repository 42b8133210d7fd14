"""What the last real-time stage's trees said of each cell, kept from frame to frame."""

import numpy as np

from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.runs import RUN, cover_with_runs
from rfseg_ros.forests.scores import LANES
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.kernels.arrays import Array, aligned_zeros, round_up
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, store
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
    ) -> Array:
        """Return bool [rows, columns]: the centres that need the trees, whose sums are now zero.

        The tests cost as much for one cell of a run as for all. So in a busy frame, a run with
        fewer than `least` such centres keeps its verdicts until it has more, or has its turn.
        """
        self._owed |= changes.stale | ~doubtful
        wanted = self._owed & doubtful & (superpixels.sides > 0)
        cells, slots, runs, _ = cover_with_runs(wanted, planes.values)
        is_busy = len(runs) * RUN > _BUSY * wanted.size
        _sift(cells, slots, least * is_busy, changes.due, wanted, self.sums)
        self._owed &= ~wanted
        return wanted

    def add_to(self, scores: Array, owners: Array, doubtful: Array) -> None:
        """Add to each cell in doubt the verdict on its superpixel, unless the centre is settled."""
        _spread(self.sums, owners.ravel(), doubtful.ravel(), scores)


@kernel
def _sift(cells: Array, slots: Array, least: int, due: Array, wanted: Array, sums: Array) -> None:
    counts = np.zeros(len(slots), np.uint8)
    for slot in slots:
        counts[slot // RUN] += 1
    columns, lanes, flat = np.uint32(wanted.shape[1]), sums.shape[2], wanted.ravel()
    for index, cell in enumerate(cells):
        flat[cell] = taken = (counts[slots[index] // RUN] >= least) | due[cell // columns]
        for at in range(cell * lanes, (cell + 1) * lanes, LANES):
            store(sums, at, load(sums, at, LANES) * (1 - taken))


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
