import runpy
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rfseg_ros.ground.poses import from_angles, from_quaternion, to_quaternion

to_ros = runpy.run_path(str(Path(__file__).parents[2] / "examples/px4_odometry.py"))["to_ros"]


def converted(position, roll, pitch, yaw):
    *xyz, w = to_quaternion(roll, pitch, yaw)
    pose = to_ros(np.float32(position), np.float32([w, *xyz]))
    place, turn = pose.position, pose.orientation
    return from_quaternion((place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w))


def test_an_aircraft_that_heads_north_with_its_nose_up():
    pose = converted((1, 2, -30), 0, 0.1, 0)
    assert pose[:3, 3].tolist() == [2, 1, 30]
    assert pose[:3, 0] == pytest.approx((0, np.cos(0.1), np.sin(0.1)), abs=1e-6)
    assert pose[:3, 1] == pytest.approx((-1, 0, 0), abs=1e-6)  # its left is west


def test_any_pose_only_changes_its_axes(rng):
    to_world, to_body = np.eye(4)[[1, 0, 2, 3]] * [1, 1, -1, 1], np.diag([1, -1, -1, 1])
    for values in rng.uniform(-3, 3, (20, 6)):
        expected = to_world @ from_angles(*values) @ to_body
        assert converted(values[:3], *values[3:]) == pytest.approx(expected, abs=1e-5)
