"""Finding the leaves that cells reach in oblivious trees, a batch of cells at a time.

All nodes on a level of an oblivious tree share one test, so a whole batch takes a level in a few
vector instructions, and the eight answers of a cell make the byte that names its leaf.
"""

from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import (
    bits,
    excess,
    load,
    select,
    splat,
    store,
    to_fixed_tuple,
    trailing_zeros,
)

DEPTH = 8
LEAVES = 2**DEPTH
BATCH = 32  # cells side by side


class Batches(NamedTuple):
    """Some cells, and as few batches as hold them all. Those left of the middle come first."""

    cells: Array  # uint32: their flat indices in the grid
    positions: Array  # uint32: their places in the batches, laid end to end
    origins: Array  # uint32: each batch's offset in a feature map, from the top left cell
    left_batches: int


def batch_cells(wanted: Array, maps: Array) -> Batches:
    """`wanted` is bool [rows, columns]."""
    return Batches(*_batch(wanted, maps.shape[2]))


@inlined
def _wanted_from(flags: Array, at: int, end: int) -> int:
    """A bit for each wanted cell of the batch at a flat index, short of `end`."""
    return int(np.int64(bits(load(flags, at, BATCH) > 0))) & ((1 << min(end - at, BATCH)) - 1)


@kernel
def _batch(wanted: Array, stride: int) -> tuple[Array, Array, Array, int]:
    rows, columns = wanted.shape
    flags = np.concatenate((wanted.ravel().view(np.uint8), np.zeros(BATCH, np.uint8)))
    cells, positions = np.empty(wanted.size, np.uint32), np.empty(wanted.size, np.uint32)
    origins = np.empty(2 * rows * (columns // BATCH + 1), np.uint32)
    count = batch_count = left_batches = 0
    for side in range(2):
        left_batches = batch_count
        for row in range(rows):
            at, end = (2 * row + side) * columns // 2, (2 * row + side + 1) * columns // 2
            while at < end:
                pending = _wanted_from(flags, at, end)
                if pending:
                    at += trailing_zeros(pending)
                    pending = _wanted_from(flags, at, end)
                    while pending:
                        lane = trailing_zeros(pending)
                        cells[count], positions[count] = at + lane, batch_count * BATCH + lane
                        count, pending = count + 1, pending & (pending - 1)
                    origins[batch_count] = at + row * (stride - columns)
                    batch_count += 1
                at += BATCH
    return cells[:count], positions[:count], origins[:batch_count], left_batches


@kernel
def find_leaves(
    maps: Array,
    offsets: Array,
    thresholds: Array,
    first: int,
    origins: Array,
    left_batches: int,
    found: Array,
) -> None:
    """Fill `found` [batches, trees, BATCH] with the leaves reached in the trees from `first` on."""
    map_size = maps[0].size
    for side in range(2):
        begin, end = side * left_batches, len(origins) if side else left_batches
        for tree in range(found.shape[1]):
            # As tuples these stay in registers; an array would be read again after every store.
            firsts = to_fixed_tuple(offsets[side, first + tree, :, 0], DEPTH)
            seconds = to_fixed_tuple(offsets[side, first + tree, :, 1], DEPTH)
            limits = to_fixed_tuple(thresholds[first + tree], DEPTH)
            for batch in range(np.uint32(begin), np.uint32(end)):
                leaf = splat(np.uint8(0), BATCH)
                for level in range(DEPTH):
                    value = load(maps, origins[batch] + firsts[level], BATCH)
                    # Map 0 is all zeros, so it need not be read.
                    if seconds[level] >= map_size:
                        value = excess(value, load(maps, origins[batch] + seconds[level], BATCH))
                    leaf = select(value > limits[level], leaf + (LEAVES // 2 >> level), leaf)
                store(found, (batch, tree, 0), leaf)
