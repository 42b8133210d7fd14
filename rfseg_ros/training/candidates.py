"""The pairs of probes that trees choose their tests from."""

import numpy as np

from rfseg_ros.forests.planes import BORDER, CHANNELS, OFF_CENTRE, ROW, SPANS, ZERO
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import kernel

BINS = 8
_NEAR = 7  # cells: the widest blur and the farthest offset of a near pair
_CENTRED_CHANCE = 0.4
_SINGLE_CHANCE = 0.2
_SAME_PLANE_CHANCE = 0.7
_POSITION_CHANCE = 0.01


def propose(rng: np.random.Generator, count: int, near: bool) -> Array:
    """int16 [count, 2, 3]: random pairs of probes, with log-uniform offsets."""
    pairs = np.empty((count, 2, 3), np.int16)
    farthest = _NEAR if near else BORDER
    allowed = [plane for plane in range(CHANNELS.start, len(SPANS)) if SPANS[plane] <= farthest]
    planes = pairs[..., 0]
    planes[:] = rng.choice(allowed, (count, 2))
    same = rng.random(count) < _SAME_PLANE_CHANCE
    planes[same, 1] = planes[same, 0]
    reach = farthest ** rng.random((count, 2, 1)) * (rng.random((count, 2, 1)) > _CENTRED_CHANCE)
    pairs[..., 1:] = np.rint(rng.uniform(-1, 1, (count, 2, 2)) * reach)
    identical = (pairs[:, 0] == pairs[:, 1]).all(axis=1)
    pairs[identical | (rng.random(count) < _SINGLE_CHANCE), 1] = ZERO, 0, 0
    for plane in ROW, OFF_CENTRE:
        pairs[rng.random(count) < _POSITION_CHANCE] = (plane, 0, 0), (ZERO, 0, 0)
    return pairs


@kernel
def measure(planes: Array, offsets: Array, drawn: Array) -> Array:
    """int16 [drawn cells, pairs]: the first probe minus the second."""
    values, stride = planes.ravel(), planes.shape[2]
    rows, columns = np.nonzero(drawn)
    differences = np.empty((len(rows), len(offsets)), np.int16)
    for cell in range(len(rows)):
        at = np.uint32(rows[cell] * stride + columns[cell])
        for pair in range(len(offsets)):
            first, second = values[at + offsets[pair, 0]], values[at + offsets[pair, 1]]
            differences[cell, pair] = np.int16(first) - np.int16(second)
    return differences


def choose_edges(rng: np.random.Generator, differences: Array) -> Array:
    """int16 [BINS - 1, pairs]: a random quantile of each pair from each of as many equal ranges."""
    sample = np.sort(differences[rng.integers(len(differences), size=1024)], axis=0)
    shape = BINS - 1, differences.shape[1]
    quantiles = (np.arange(BINS - 1)[:, None] + rng.random(shape)) / (BINS - 1)
    return np.take_along_axis(sample, (quantiles * len(sample)).astype(int), axis=0)


def as_test(pair: Array, edge: int) -> tuple[Array, int, bool]:
    """Write `first - second > edge` with a threshold of 0 or more; say if that negates it."""
    return (pair, edge, False) if edge >= 0 else (pair[::-1], -edge - 1, True)
