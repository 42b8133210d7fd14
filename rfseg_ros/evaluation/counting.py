"""Counting the pixels of two images together."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import bits, load, trailing_zeros

_SPAN = 64


def count_pairs(first: Array, second: Array) -> Array:
    """int64 [256, 256]: how often each two values meet in uint8 images of one shape."""
    if first.shape != second.shape:
        raise ValueError(f"cannot pair the pixels of {first.shape} with those of {second.shape}")
    return _count_runs(first.ravel(), second.ravel())


@kernel
def _count_runs(first: Array, second: Array) -> Array:
    """Masks come in long runs, so only look where either image changes."""
    counts, start = np.zeros((256, 256), np.int64), np.int64(0)
    for at in range(1, len(first) - _SPAN + 1, _SPAN):
        changes = bits(load(first, at, _SPAN) != load(first, at - 1, _SPAN))
        changes |= bits(load(second, at, _SPAN) != load(second, at - 1, _SPAN))
        while changes:
            end = at + np.int64(trailing_zeros(changes))
            counts[first[start], second[start]] += end - start
            start, changes = end, changes & (changes - np.uint64(1))
    for at in range(start, len(first)):
        counts[first[at], second[at]] += 1
    return counts
