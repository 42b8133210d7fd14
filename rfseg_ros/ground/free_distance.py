"""How far the ground is free along each bearing."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.costs import LETHAL
from rfseg_ros.ground.fusion import UNKNOWN_CELL
from rfseg_ros.ground.rays import NOT_SEEN
from rfseg_ros.kernels.compiler import kernel

BEARINGS = 720  # from -pi, counterclockwise
_STEP = 0.5  # cells


@kernel
def free_distances(
    costs: Array, seen: Array, x: float, y: float, heading: float, reach: float
) -> Array:
    """float32 [BEARINGS], in cells from (x, y): NaN where nothing is seen, and inf up to `reach`.

    The camera does not see the ground next to the robot, so only an obstacle ends a ray there.
    """
    distances = np.full(BEARINGS, np.nan, np.float32)
    for ray in range(BEARINGS):
        bearing = heading + np.pi * (2 * ray / BEARINGS - 1)
        dx, dy, is_in_view = np.cos(bearing) * _STEP, np.sin(bearing) * _STEP, False
        for n in range(int(reach / _STEP)):
            at = np.uint32(y + n * dy), np.uint32(x + n * dx)
            is_in_view |= seen[at] != NOT_SEEN
            if costs[at] == LETHAL or (is_in_view and costs[at] == UNKNOWN_CELL):
                distances[ray] = n * _STEP
                break
        else:
            if is_in_view:
                distances[ray] = np.inf
    return distances
