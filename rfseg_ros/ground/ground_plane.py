"""Where the ground is, given the robot's pose."""

import math

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.ground.poses import from_angles

LOWEST_CAMERA = 0.02  # metres
_LOOKING_DOWN = math.radians(60)
_STRIDE, _ADAPTATION, _STEEPEST = 0.5, 0.4, 0.6  # metres, a share for each stride, and a slope


class GroundPlane:
    """Under a UAV it is the odometry's plane of zero height.

    Under a vehicle it passes through the wheels, and slopes as their track does. So a bump tilts
    the camera against the ground, and a hill does not.
    """

    def __init__(self, rule: str) -> None:
        self._rule, self._gradient = rule, np.zeros(2)
        self._last: Array | None = None

    def level(self, mount: Array, robot: Array) -> tuple[Array, float]:
        """The robot's pose with the ground turned level below it, and the ground's height."""
        is_flying = -mount[2, 2] > math.sin(_LOOKING_DOWN) or mount[2, 3] < LOWEST_CAMERA
        if self._rule == "odom" or (self._rule == "auto" and is_flying):
            return robot, 0.0
        self._follow(robot[:3, 3].copy())
        along_x, along_y = np.arctan(self._gradient)
        levelled = robot.copy()
        levelled[:3, :3] = from_angles(0, 0, 0, -along_y, along_x, 0)[:3, :3] @ robot[:3, :3]
        return levelled, float(robot[2, 3])

    def _follow(self, position: Array) -> None:
        if self._last is not None:
            *step, rise = position - self._last
            if (run := math.hypot(*step)) < _STRIDE:
                return
            if abs(rise) < _STEEPEST * run:  # otherwise the odometry has jumped
                error = rise - self._gradient @ step
                self._gradient += _ADAPTATION * error * np.array(step) / run**2
        self._last = position
