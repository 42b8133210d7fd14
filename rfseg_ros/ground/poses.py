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


def to_quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, ...]:
    """x, y, z and w. The angles turn about the fixed x, y and z axes, in that order."""
    halves = roll / 2, pitch / 2, yaw / 2
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def from_angles(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Array:
    return from_quaternion((x, y, z), to_quaternion(roll, pitch, yaw))


def camera_mount(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Array:
    """The optical frame's pose on the robot. Zero angles look ahead, and positive pitch down."""
    return from_angles(x, y, z, roll, pitch, yaw) @ _FROM_OPTICAL


def heading(pose: Array) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def motion(first: Array, second: Array) -> tuple[float, float]:
    """The distance and the angle between two poses."""
    cosine = (np.sum(first[:3, :3] * second[:3, :3]) - 1) / 2
    return math.dist(first[:3, 3], second[:3, 3]), math.acos(min(max(cosine, -1), 1))
