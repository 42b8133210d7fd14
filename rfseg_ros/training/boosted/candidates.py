"""The pairs of features that trees choose their tests from."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.batches import BATCH
from rfseg_ros.grid.feature_maps import (
    BORDER,
    CHANNELS,
    IMAGE_MAPS,
    OFF_CENTRE,
    ROW,
    ZERO,
    count_feature_maps,
)
from rfseg_ros.kernels.compiler import kernel

BINS = 8
_CENTRED_CHANCE = 0.45
_SINGLE_CHANCE = 0.4
_SAME_MAP_CHANCE = 0.7
_CONTEXT_CHANCE = 0.3
_SAME_CLASS_CHANCE = 0.5
_POSITION_CHANCE = 0.01


def propose(rng: np.random.Generator, count: int, class_maps: int, is_local: bool = False) -> Array:
    """int16 [count, 2, 3]: random pairs of features, on the image and on this many class maps."""
    pairs = _place(rng, rng.integers(CHANNELS.start, IMAGE_MAPS, (count, 2)), _SAME_MAP_CHANCE)
    if class_maps:
        # Two classes are compared at the same blur.
        blurs = np.arange(IMAGE_MAPS, count_feature_maps(class_maps), class_maps)
        maps = rng.choice(blurs, (count, 1)) + rng.integers(class_maps, size=(count, 2))
        on_context = rng.random(count) < _CONTEXT_CHANCE
        pairs[on_context] = _place(rng, maps[on_context], _SAME_CLASS_CHANCE)
    identical = (pairs[:, 0] == pairs[:, 1]).all(axis=1)
    pairs[identical | (rng.random(count) < _SINGLE_CHANCE), 1] = ZERO, 0, 0
    for map_index in () if is_local else (ROW, OFF_CENTRE):
        pairs[rng.random(count) < _POSITION_CHANCE] = (map_index, 0, 0), (ZERO, 0, 0)
    return pairs


def _place(rng: np.random.Generator, maps: Array, same_chance: float) -> Array:
    """Give pairs of maps log-uniform offsets, and let some read one map twice."""
    count = len(maps)
    pairs = np.empty((count, 2, 3), np.int16)
    pairs[..., 0] = np.where(rng.random((count, 1)) < same_chance, maps[:, :1], maps)
    reach = BORDER ** rng.random((count, 2, 1)) * (rng.random((count, 2, 1)) > _CENTRED_CHANCE)
    pairs[..., 1:] = np.rint(rng.uniform(-1, 1, (count, 2, 2)) * reach)
    return pairs


@kernel
def measure(
    maps: Array, offsets: Array, positions: Array, origins: Array, left_batches: int
) -> Array:
    """int16 [cells of the batches, pairs]: the first feature minus the second."""
    values = maps.ravel()
    differences = np.empty((len(positions), offsets.shape[1]), np.int16)
    for cell in range(len(positions)):
        batch = positions[cell] // BATCH
        at = np.uint32(origins[batch] + positions[cell] % BATCH)
        own = offsets[int(batch >= left_batches)]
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
