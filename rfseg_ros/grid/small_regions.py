"""Removing small regions from a mask."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import bits, load, trailing_zeros

_SPAN = 64  # pixels in one vector


@kernel
def remove_small_regions(mask: Array, fewest: int) -> None:
    """Give each region of under `fewest` pixels the class of its largest neighbour, in place.

    Regions are joined by edges, not corners. Small ones that only touch each other merge in turn.
    """
    starts = _find_runs(mask)
    labels, lengths = mask.ravel()[starts[:-1]], starts[1:] - starts[:-1]
    pairs, old_labels = _touching(starts, mask.shape[1]), labels.copy()
    while _absorb(labels, lengths, pairs, fewest):
        pass
    for run in np.flatnonzero(labels != old_labels):
        mask.ravel()[starts[run] : starts[run + 1]] = labels[run]


@kernel
def _find_runs(mask: Array) -> Array:
    """The flat index at which each run of one class in a row starts, and then the mask's size."""
    height, width = mask.shape
    starts, count = np.empty(mask.size + 1, np.int32), 0
    for y in range(height):
        starts[count], x = y * width, 1
        count += 1
        while x + _SPAN <= width:
            changes = bits(load(mask, (y, x), _SPAN) != load(mask, (y, x - 1), _SPAN))
            while changes:
                starts[count] = y * width + x + np.int64(trailing_zeros(changes))
                changes &= changes - np.uint64(1)
                count += 1
            x += _SPAN
        for rest in range(x, width):
            starts[count] = y * width + rest
            count += mask[y, rest] != mask[y, rest - 1]
    starts[count] = mask.size
    return starts[: count + 1].copy()


@kernel
def _touching(starts: Array, width: int) -> Array:
    """[pairs, 2]: the runs that share an edge."""
    runs = len(starts) - 1
    pairs, count, above = np.empty((3 * runs, 2), np.int32), 0, 0
    for run in range(runs):
        if starts[run] % width:
            pairs[count, 0], pairs[count, 1] = run - 1, run
            count += 1
        while starts[above] < starts[run + 1] - width:
            pairs[count, 0], pairs[count, 1] = above, run
            count += 1
            if starts[above + 1] > starts[run + 1] - width:
                break
            above += 1
    return pairs[:count]


@kernel
def _absorb(labels: Array, lengths: Array, pairs: Array, fewest: int) -> bool:
    """Relabel the runs of small regions that have a larger neighbour. Says if there were any."""
    region = np.arange(len(labels))
    for first, second in pairs:
        if labels[first] == labels[second]:
            one, other = _root(region, first), _root(region, second)
            region[max(one, other)] = min(one, other)
    # Sizes, with the region's first run in the low bits to break ties.
    ranks = len(labels) - 1 - np.arange(len(labels))
    for run in range(len(labels)):
        region[run] = region[region[run]]
        ranks[region[run]] += np.int64(lengths[run]) << 32
    host, merged = np.arange(len(labels)), False
    for first, second in pairs:
        for small, neighbour in (region[first], region[second]), (region[second], region[first]):
            if ranks[small] >> 32 < fewest and ranks[neighbour] > ranks[host[small]]:
                host[small], merged = neighbour, True
    for run in range(len(labels)):
        labels[run] = labels[_root(host, region[run])]
    return merged


@kernel
def _root(parents: Array, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item
