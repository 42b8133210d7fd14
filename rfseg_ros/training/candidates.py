"""The pairs of probes that trees choose their tests from."""

import numpy as np

from rfseg_ros.forests.planes import (
    BORDER,
    CHANNELS,
    IMAGE_PLANES,
    OFF_CENTRE,
    ROW,
    ZERO,
    count_planes,
)
from rfseg_ros.forests.runs import RUN
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import kernel

BINS = 8
_CENTRED_CHANCE = 0.45
_SINGLE_CHANCE = 0.4
_SAME_PLANE_CHANCE = 0.7
_CONTEXT_CHANCE = 0.3
_SAME_CLASS_CHANCE = 0.5
_POSITION_CHANCE = 0.01


def propose(rng: np.random.Generator, count: int, class_maps: int) -> Array:
    """int16 [count, 2, 3]: random pairs of probes, on the image and on this many class maps."""
    pairs = _place(rng, rng.integers(CHANNELS.start, IMAGE_PLANES, (count, 2)), _SAME_PLANE_CHANCE)
    if class_maps:
        # Two classes are compared at the same blur.
        blurs = np.arange(IMAGE_PLANES, count_planes(class_maps), class_maps)
        planes = rng.choice(blurs, (count, 1)) + rng.integers(class_maps, size=(count, 2))
        on_context = rng.random(count) < _CONTEXT_CHANCE
        pairs[on_context] = _place(rng, planes[on_context], _SAME_CLASS_CHANCE)
    identical = (pairs[:, 0] == pairs[:, 1]).all(axis=1)
    pairs[identical | (rng.random(count) < _SINGLE_CHANCE), 1] = ZERO, 0, 0
    for plane in ROW, OFF_CENTRE:
        pairs[rng.random(count) < _POSITION_CHANCE] = (plane, 0, 0), (ZERO, 0, 0)
    return pairs


def _place(rng: np.random.Generator, planes: Array, same_chance: float) -> Array:
    """Give pairs of planes log-uniform offsets, and turn some into one plane read twice."""
    count = len(planes)
    pairs = np.empty((count, 2, 3), np.int16)
    pairs[..., 0] = np.where(rng.random((count, 1)) < same_chance, planes[:, :1], planes)
    reach = BORDER ** rng.random((count, 2, 1)) * (rng.random((count, 2, 1)) > _CENTRED_CHANCE)
    pairs[..., 1:] = np.rint(rng.uniform(-1, 1, (count, 2, 2)) * reach)
    return pairs


@kernel
def measure(planes: Array, offsets: Array, slots: Array, runs: Array, left_runs: int) -> Array:
    """int16 [cells of a cover, pairs]: the first probe minus the second."""
    values = planes.ravel()
    differences = np.empty((len(slots), offsets.shape[1]), np.int16)
    for cell in range(len(slots)):
        run = slots[cell] // RUN
        at, own = np.uint32(runs[run] + slots[cell] % RUN), offsets[int(run >= left_runs)]
        for pair in range(len(own)):
            first, second = values[at + own[pair, 0]], values[at + own[pair, 1]]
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
