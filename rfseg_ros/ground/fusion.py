"""The memory of the ground around the robot.

Each cell holds the log-odds of being blocked, clamped as in OctoMap so that they change quickly.
Above zero it is lethal. Below zero it has the mean of its observed costs. At zero it is unknown.
"""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.costs import LETHAL
from rfseg_ros.ground.rays import BLOCKED, HIDDEN, NOT_SEEN, UNCLEAR, Observation
from rfseg_ros.kernels.compiler import kernel

UNKNOWN_CELL = -1
_CELL = np.dtype([(name, np.float32) for name in ("odds", "cost", "weight", "age")])
# One hit never blocks ground that is known to be free, and two do from a confidence of a quarter.
# An obstacle's confidence is low if it could be either of two obstacles, so a hit has a floor.
_LOWEST_ODDS, _HIGHEST_ODDS = -1.0, 2.0
_LEAST_HIT, _HIT, _MISS = 0.35, 0.6, 0.5
_HALF_WEIGHT_DISTANCE = 4.0  # camera heights
_MOST_WEIGHT = 3.0


class CostMemory:
    """A square window on an endless lattice of cells."""

    def __init__(self, side: int, lifetime: float) -> None:
        self._cells, self._lifetime = np.zeros((side, side), _CELL), lifetime
        self._spare, self._corner = np.zeros_like(self._cells), (0, 0)

    def fuse(self, seen: Observation, corner: tuple[int, int], elapsed: float) -> Array:
        """Move the window to this corner, in cells, and add what is seen. Returns the costs."""
        costs = np.empty(seen.cells.shape, np.int8)
        shift = tuple(
            min(max(new - old, -len(costs)), len(costs))
            for new, old in zip(corner, self._corner, strict=True)
        )
        times = np.float32(elapsed), np.float32(self._lifetime)
        _fuse(self._cells, shift, seen.cells, seen.camera, times, self._spare, costs)
        self._cells, self._spare, self._corner = self._spare, self._cells, corner
        return costs


@kernel
def _fuse(
    old: Array,
    shift: tuple[int, ...],
    seen: Array,
    camera: Array,
    times: tuple[np.float32, np.float32],
    new: Array,
    costs: Array,
) -> None:
    side, (elapsed, lifetime) = len(seen), times
    for row in range(side):
        for column in range(side):
            odds = cost = weight = age = 0.0
            y, x = row + shift[1], column + shift[0]
            if 0 <= y < side and 0 <= x < side:
                before = old[np.uint32(y), np.uint32(x)]
                if before.odds != 0 and before.age + elapsed <= lifetime:
                    odds, cost, weight = before.odds, before.cost, before.weight
                    age = before.age + elapsed
            kind, confidence = seen[row, column] >> 16, (seen[row, column] >> 8 & 255) * (1 / 255)
            if kind == BLOCKED:
                odds, age = min(odds + _LEAST_HIT + _HIT * confidence, _HIGHEST_ODDS), 0.0
            elif kind == HIDDEN:
                odds = max(odds, min(odds + _LEAST_HIT + _HIT * confidence, 0.0))
            elif kind == UNCLEAR:  # anything may have moved in behind a cover
                odds = max(odds, 0.0)
            elif kind != NOT_SEEN and confidence > 0:
                distance = np.sqrt((column + 0.5 - camera[0]) ** 2 + (row + 0.5 - camera[1]) ** 2)
                half = _HALF_WEIGHT_DISTANCE * camera[2]
                share = confidence * half / (half + distance)
                cost += (np.int64(kind) - 1 - cost) * share / (weight + share)
                weight = min(weight + share, _MOST_WEIGHT)
                odds, age = max(odds - _MISS * share, _LOWEST_ODDS), 0.0
            after = new[row, column]
            after.odds, after.cost, after.weight, after.age = odds, cost, weight, age
            costs[row, column] = (
                LETHAL if odds > 0 else int(cost + 0.5) if odds < 0 else UNKNOWN_CELL
            )
