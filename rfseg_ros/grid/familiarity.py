"""How unlike its training images a model finds a frame. docs/design.md gives the reasons.

A fern is an oblivious tree whose tests are random. It sorts the coarse cells into its leaves, by
their height in the image and their texture or colour.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array, check_array
from rfseg_ros.errors import InputError
from rfseg_ros.grid.feature_maps import BORDER, IMAGE_MAPS, FeatureMaps
from rfseg_ros.grid.working_image import COARSE, Grid, WorkingImage
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, lane_sum, load, select, splat, sqrt, store

FERNS, TESTS = 8, 8
FERN_LEAVES = 2**TESTS
ROW_STEP = 2  # every second row of cells says nearly as much, in half the time
ONSET = 0.75  # the novelty from which confidence starts to fall
LEAST_FACTOR = 0.5  # of the confidence
_SPAN = 32  # cells in one vector


@dataclass(frozen=True, eq=False)
class Familiarity:
    maps: Array  # uint8 [FERNS, TESTS]: a test answers 1 where this feature map
    thresholds: Array  # exceeds this
    frequencies: Array  # float32 [FERNS, FERN_LEAVES]: each leaf's share of the training cells
    limit: float  # the distance from those past which a frame is unfamiliar

    def __post_init__(self) -> None:
        check_array("familiarity_maps", self.maps, "uint8", (FERNS, TESTS))
        check_array("familiarity_thresholds", self.thresholds, "uint8", (FERNS, TESTS))
        check_array("familiarity_frequencies", self.frequencies, "float32", (FERNS, FERN_LEAVES))
        if self.maps.max() >= IMAGE_MAPS:
            raise InputError(f"familiarity_maps must be below {IMAGE_MAPS}")
        if not ((self.frequencies >= 0) & (self.frequencies <= 1)).all():
            raise InputError("familiarity_frequencies must hold numbers from 0 to 1")
        if type(self.limit) is not float or not 0 < self.limit < np.inf:
            raise InputError(f"familiarity_limit must be above 0, not {self.limit!r}")

    def judge(self, maps: FeatureMaps) -> "Novelty":
        """`maps` are those of the coarse pyramid level."""
        leaves, counts = count_leaves(maps.values, self.maps, self.thresholds, *maps.grid)
        return Novelty(distance(counts, self.frequencies) / self.limit, leaves, counts, self)


class Novelty(NamedTuple):
    value: float  # above 1, the frame is unfamiliar
    leaves: Array
    counts: Array
    familiarity: Familiarity

    def confidence_factors(self) -> Array | None:
        """uint8 [rows, columns] in 255ths, or None if the frame is too familiar to need any.

        Of the cells in a leaf, only the share that the training images had there is accounted for.
        """
        strength = min((self.value - ONSET) / (1 - ONSET), 1)
        if strength <= 0:
            return None
        expected = self.familiarity.frequencies * np.float32(self.leaves[0].size)
        accounted = np.minimum(expected / np.maximum(self.counts, 1, dtype=np.float32), 1)
        return _lower(self.leaves, accounted, strength)


class CoarseMaps:
    """For a forest that does not compute the coarse level's feature maps itself."""

    def __init__(self, grid: Grid, is_local: bool) -> None:
        coarse = grid.at_level(COARSE)
        self._halved, self._maps = WorkingImage(coarse), FeatureMaps(coarse, 0, is_local)

    def __call__(self, image: WorkingImage) -> FeatureMaps:
        """They last until the next call."""
        self._halved.fill_from(image)
        self._maps.fill(self._halved.pixels)
        return self._maps


@kernel
def count_leaves(
    values: Array, maps: Array, thresholds: Array, rows: int, columns: int
) -> tuple[Array, Array]:
    """The leaves as uint8 [FERNS, every second row, columns], and int32 [FERNS, FERN_LEAVES]."""
    leaves = np.empty((FERNS, (rows + ROW_STEP - 1) // ROW_STEP, columns), np.uint8)
    counts = np.zeros((FERNS, FERN_LEAVES), np.int32)
    lines = np.empty((FERNS, columns + _SPAN), np.uint8)
    for row in range(leaves.shape[1]):
        for fern in range(FERNS):
            for column in range(0, columns, _SPAN):
                leaf = splat(np.uint8(0), _SPAN)
                for test in range(TESTS):
                    at = maps[fern, test], BORDER + row * ROW_STEP, BORDER + column
                    is_above = load(values, at, _SPAN) > thresholds[fern, test]
                    leaf = select(is_above, leaf + leaf + 1, leaf + leaf)
                store(lines, (fern, column), leaf)
            for column in range(np.uint32(columns)):
                leaves[fern, row, column] = lines[fern, column]
        # The ferns take turns, as neighbours share a leaf and would wait for each other's count.
        for column in range(np.uint32(columns)):
            for fern in range(FERNS):
                counts[fern, lines[fern, column]] += 1
    return leaves, counts


@kernel
def distance(counts: Array, frequencies: Array) -> float:
    """Bhattacharyya's, between a frame's leaves and the training images'."""
    overlap = splat(np.float32(0), _SPAN)
    for at in range(0, counts.size, _SPAN):
        overlap += sqrt(cast(load(counts, at, _SPAN), np.float32) * load(frequencies, at, _SPAN))
    return -np.log(max(lane_sum(overlap) / (FERNS * np.sqrt(counts[0].sum())), 1e-6))


@kernel
def _lower(leaves: Array, accounted: Array, strength: float) -> Array:
    _, rows, columns = leaves.shape
    factors = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            total = 0.0
            for fern in range(FERNS):
                total += accounted[fern, leaves[fern, row, column]]
            loss = min(1 - total / FERNS, 1 - LEAST_FACTOR)
            factors[row, column] = np.uint8(255.5 - 255 * strength * loss)
    return factors
