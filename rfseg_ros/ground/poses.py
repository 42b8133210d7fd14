"""Poses as 4x4 matrices, in ROS's axes: x ahead, y to the left and z up."""

import math
from collections.abc import Sequence

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError

# A camera's optical frame has x to the right, y down and z ahead.
_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def from_quaternion(position: Sequence[float], quaternion: Sequence[float]) -> Array:
    """`quaternion` is x, y, z, w, of any length."""
    length = math.hypot(*quaternion)
    if not (length > 0 and math.isfinite(length + sum(position))):
        raise InputError("a pose has no orientation, or a value that is no number")
    x, y, z, w = (each / length for each in quaternion)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), position[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), position[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), position[2]],
            [0, 0, 0, 1],
        ]
    )


def from_angles(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Array:
    pose = from_quaternion((x, y, z), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
    pose = pose @ from_quaternion((0, 0, 0), (0, math.sin(pitch / 2), 0, math.cos(pitch / 2)))
    return pose @ from_quaternion((0, 0, 0), (math.sin(roll / 2), 0, 0, math.cos(roll / 2)))


def camera_mount(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Array:
    """The optical frame's pose on the robot. Zero angles look ahead, and positive pitch down."""
    return from_angles(x, y, z, roll, pitch, yaw) @ _FROM_OPTICAL


def heading(pose: Array) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def motion(first: Array, second: Array) -> tuple[float, float]:
    """The distance and the angle between two poses."""
    cosine = (np.sum(first[:3, :3] * second[:3, :3]) - 1) / 2
    return math.dist(first[:3, 3], second[:3, 3]), math.acos(min(max(cosine, -1), 1))
