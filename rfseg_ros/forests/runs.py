"""Finding the leaves that cells reach in symmetric trees, a run of cells at a time.

All nodes on a level of a symmetric tree share one test, so a whole run takes a level in a few
vector instructions, and the eight answers of a cell make the byte that names its leaf.
"""

from typing import NamedTuple

import numpy as np

from rfseg_ros.kernels.arrays import Array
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
RUN = 32  # cells side by side


class Cover(NamedTuple):
    """Some cells, and as few runs as hold them all. Those left of the middle come first."""

    cells: Array  # uint32: their flat indices in the grid
    slots: Array  # uint32: their places in the runs, laid end to end
    runs: Array  # uint32: each run's offset in a plane, from the top left cell
    left_runs: int


def cover_with_runs(wanted: Array, planes: Array, least: Array | None = None) -> Cover:
    """`wanted` is bool [rows, columns]. A run with fewer cells than `least` [rows] is left out."""
    least = np.ones(len(wanted), np.int64) if least is None else least
    return Cover(*_cover(wanted.view(np.uint8), planes.shape[2], least))


@inlined
def _wanted_from(flags: Array, at: int, end: int) -> int:
    """A bit for each wanted cell of the run at a flat index, short of `end`."""
    return int(np.int64(bits(load(flags, at, RUN) > 0))) & ((1 << min(end - at, RUN)) - 1)


@kernel
def _cover(wanted: Array, stride: int, least: Array) -> tuple[Array, Array, Array, int]:
    rows, columns = wanted.shape
    flags = np.concatenate((wanted.ravel(), np.zeros(RUN, np.uint8)))
    cells, slots = np.empty(wanted.size, np.uint32), np.empty(wanted.size, np.uint32)
    runs = np.empty(2 * rows * (columns // RUN + 1), np.uint32)
    count = run_count = left_runs = 0
    for side in range(2):
        left_runs = run_count
        for row in range(rows):
            at, end = (2 * row + side) * columns // 2, (2 * row + side + 1) * columns // 2
            while at < end:
                pending = _wanted_from(flags, at, end)
                if pending:
                    at += trailing_zeros(pending)
                    pending, before = _wanted_from(flags, at, end), count
                    while pending:
                        lane = trailing_zeros(pending)
                        cells[count], slots[count] = at + lane, run_count * RUN + lane
                        count, pending = count + 1, pending & (pending - 1)
                    runs[run_count] = at + row * (stride - columns)
                    is_kept = count - before >= least[row]
                    count, run_count = count if is_kept else before, run_count + is_kept
                at += RUN
    return cells[:count], slots[:count], runs[:run_count], left_runs


@kernel
def find_leaves(
    planes: Array,
    offsets: Array,
    thresholds: Array,
    first: int,
    runs: Array,
    left_runs: int,
    found: Array,
) -> None:
    """Fill `found` [runs, trees, RUN] with the leaves reached in the trees from `first` on."""
    plane_size = planes[0].size
    for side in range(2):
        begin, end = side * left_runs, len(runs) if side else left_runs
        for tree in range(found.shape[1]):
            # As tuples these stay in registers; an array would be read again after every store.
            firsts = to_fixed_tuple(offsets[side, first + tree, :, 0], DEPTH)
            seconds = to_fixed_tuple(offsets[side, first + tree, :, 1], DEPTH)
            limits = to_fixed_tuple(thresholds[first + tree], DEPTH)
            for run in range(np.uint32(begin), np.uint32(end)):
                leaf = splat(np.uint8(0), RUN)
                for level in range(DEPTH):
                    value = load(planes, runs[run] + firsts[level], RUN)
                    if seconds[level] >= plane_size:  # the zero plane comes first: no need to read
                        value = excess(value, load(planes, runs[run] + seconds[level], RUN))
                    leaf = select(value > limits[level], leaf + (LEAVES // 2 >> level), leaf)
                store(found, (run, tree, 0), leaf)
