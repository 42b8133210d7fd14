"""Finding the leaves that cells reach in symmetric trees, a run of cells at a time.

All nodes on a level of a symmetric tree share one test, so a whole run takes a level in a few
vector instructions, and the eight answers of a cell make the byte that names its leaf.
"""

from typing import NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import excess, load, select, splat, store

DEPTH = 8
LEAVES = 2**DEPTH
RUN = 32  # cells side by side


class Cover(NamedTuple):
    """Some cells, and as few runs as hold them all. Those left of the middle come first."""

    cells: Array  # uint32: their flat indices in the grid
    slots: Array  # uint32: their places in the runs, laid end to end
    runs: Array  # uint32: each run's offset in a plane, from the top left cell
    left_runs: int


def cover_with_runs(wanted: Array, planes: Array) -> Cover:
    """`wanted` is bool [rows, columns]."""
    return Cover(*_cover(wanted, planes.shape[2]))


@kernel
def _cover(wanted: Array, stride: int) -> tuple[Array, Array, Array, int]:
    rows, columns = wanted.shape
    cells, slots = np.empty(wanted.size + 1, np.uint32), np.empty(wanted.size + 1, np.uint32)
    runs = np.empty(2 * rows * (columns // RUN + 1), np.uint32)
    count = run_count = left_runs = 0
    for side in range(2):
        left_runs, covered, start = run_count, count, -RUN
        for row in range(rows):
            for column in range(side * columns // 2, (side + 1) * columns // 2):
                cells[count], slots[count] = row * columns + column, row * stride + column
                count += wanted[row, column]
        for index in range(covered, count):
            if slots[index] >= start + RUN:
                runs[run_count] = start = slots[index]
                run_count += 1
            slots[index] += (run_count - 1) * RUN - start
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
