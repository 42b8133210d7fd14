"""Keeping the sums of the last real-time stage's leaves from frame to frame."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.batches import BATCH, Batches, batch_cells
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.propagation import Changes, ScoreCache
from rfseg_ros.grid.quadtree import Superpixels
from rfseg_ros.grid.scores import LANES
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, splat, store

_BUSY = 0.4  # a frame is busy once its batches hold this share of the grid


def invalidate(
    cache: ScoreCache,
    superpixels: Superpixels,
    changes: Changes | None,
    active: Array,
    maps: FeatureMaps,
) -> Batches:
    """The centres that need the trees, whose cached sums are now zero.

    The tests cost as much for one cell of a batch as for all. So in a busy frame, a batch with few
    such centres stays dirty until it has more, or its rows are refreshed.
    """
    wanted = active & (superpixels.sides > 0)
    if changes:
        cache.dirty |= changes.stale | ~active
        wanted &= cache.dirty
    batches = batch_cells(wanted, maps.values)
    if changes and len(batches.origins) * BATCH > _BUSY * wanted.size:
        batches = batch_cells(wanted, maps.values, np.where(changes.due, 1, changes.fewest_a_batch))
    _clear(batches.cells, cache.dirty.ravel(), cache.scores)
    return batches


def add_cached(cache: ScoreCache, centres: Array, active: Array, scores: Array) -> None:
    """Add to each active cell the sums of its superpixel, unless the centre has exited early."""
    _spread(cache.scores, centres.ravel(), active.ravel(), scores)


@kernel
def _clear(cells: Array, dirty: Array, sums: Array) -> None:
    lanes = sums.shape[2]
    for cell in cells:
        dirty[cell] = False
        for lane in range(0, lanes, LANES):
            store(sums, cell * lanes + lane, splat(np.int16(0), LANES))


@kernel
def _spread(sums: Array, centres: Array, active: Array, scores: Array) -> None:
    """Every cell keeps a copy, for when it becomes a centre and has to wait."""
    lanes = scores.shape[2]
    for lane in range(0, lanes, LANES):
        for cell in range(len(centres)):
            centre, at = centres[cell], cell * lanes + lane
            # Multiplying by 0 or 1 is quicker than branching on what no CPU can predict.
            cached = load(sums, centre * lanes + lane, LANES) * np.int16(active[centre])
            store(sums, at, cached)
            store(scores, at, load(scores, at, LANES) + cached * np.int16(active[cell]))
