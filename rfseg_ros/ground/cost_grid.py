"""What the ground mapper returns."""

import math
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.ground.free_distance import free_distances
from rfseg_ros.ground.poses import heading
from rfseg_ros.ground.rays import HIDDEN, NOT_SEEN, UNCLEAR, Observation

_MARGIN = 3  # cells, by which rays stay inside what the camera's own have covered


class Scan(NamedTuple):
    ranges: Array  # float32 metres from the robot, for even bearings from -pi to its left
    reach: float  # up to which a range of inf is free


class CostGrid(NamedTuple):
    """In the frame of the robot's pose, with lengths in metres."""

    costs: Array  # int8 [y, x]: 0 is free, 100 lethal and -1 unknown
    origin: tuple[float, float, float]  # the outer corner of the first cell, on the ground
    resolution: float
    robot: Array  # its pose
    seen: Observation  # by this frame alone

    def scan(self) -> Scan:
        x, y = (self.robot[:2, 3] - self.origin[:2]) / self.resolution
        offset = math.dist((x, y), self.seen.camera[:2])
        reach = max(self.seen.reach / self.resolution - offset - _MARGIN, 0.0)
        cells = free_distances(self.costs, self.seen.cells, x, y, heading(self.robot), reach)
        return Scan(cells * np.float32(self.resolution), reach * self.resolution)

    def points(self) -> tuple[Array, Array]:
        """float32 [n, 3] and class ids: where this frame shows ground, or a thing's foot."""
        kinds = self.seen.kinds
        rows, columns = np.nonzero((kinds != NOT_SEEN) & (kinds != UNCLEAR) & (kinds != HIDDEN))
        centres = np.column_stack([columns + 0.5, rows + 0.5, np.zeros(len(rows))])
        positions = centres * self.resolution + self.origin
        return positions.astype(np.float32), self.seen.labels[rows, columns]
