"""Where the camera was when it took a frame: from TF, or from camera_mount and odometry."""

from bisect import bisect_left
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.ground.poses import camera_mount, from_quaternion
from rfseg_ros.recordings.recording import SECOND
from rfseg_ros.ros.inputs.camera import stamp_of
from rfseg_ros.settings import FrameSettings

_TOLERANCE = SECOND // 4  # between a frame and the nearest pose
_KEPT_POSES = 1000


class NotYetError(InputError):
    """Something is missing that may still be on its way."""


class Placement(NamedTuple):
    frame_id: str  # of the grid
    mount: Array
    pose: Array | None  # None on a robot without odometry


class Placements:
    """A robot counts as having odometry from the first sign of it on."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._odometry: _Odometry | None = None
        self._tf: _Transforms | None = None

    def listen(self, mount: list[float]) -> None:
        """To TF if there is no `mount`."""
        self._mount = camera_mount(*mount) if mount else None
        if mount:
            self._odometry = self._odometry or _Odometry(self._node)
        else:
            self._tf = self._tf or _Transforms(self._node)

    def at(self, header: Header, frames: FrameSettings, may_wait: bool) -> Placement:
        """If it may not wait, the nearest pose will do."""
        stamp = Time.from_msg(header.stamp).nanoseconds
        if self._mount is None:
            assert self._tf
            return self._tf.at(header.frame_id, stamp, frames, may_wait)
        assert self._odometry
        if not self._odometry.exists():
            return Placement(frames.base_frame, self._mount, None)
        pose = self._odometry.at(stamp, may_wait)
        return Placement(self._odometry.frame_id or frames.odom_frame, self._mount, pose)


class _Odometry:
    def __init__(self, node: Node) -> None:
        self._node, self.frame_id = node, ""
        self._stamps: deque[int] = deque(maxlen=_KEPT_POSES)
        self._poses: deque[Array] = deque(maxlen=_KEPT_POSES)  # positions and quaternions
        self._topic = node.resolve_topic_name("odom")
        qos = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(Odometry, "odom", self._keep, qos)

    def exists(self) -> bool:
        return bool(self._stamps or self._node.count_publishers(self._topic))

    def at(self, stamp: int, may_wait: bool) -> Array:
        stamps = self._stamps
        if not stamps:
            raise NotYetError(f"no odometry has arrived on {self._topic}")
        after = min(bisect_left(stamps, stamp), len(stamps) - 1)
        before = max(after - (stamps[after] > stamp), 0)
        gap = min(stamp - stamps[before], stamp - stamps[after], key=abs)
        if abs(gap) > _TOLERANCE or (may_wait and stamps[after] < stamp):
            raise NotYetError(f"the odometry on {self._topic} is {_describe(gap)}")
        share = (stamp - stamps[before]) / (stamps[after] - stamps[before] or 1)
        first, second = self._poses[before], self._poses[after].copy()
        if first[3:] @ second[3:] < 0:  # the same rotation, by the shorter way
            second[3:] *= -1
        values = (first + (second - first) * share).tolist()
        return from_quaternion(values[:3], values[3:])

    def _keep(self, message: Odometry) -> None:
        stamp, pose = stamp_of(message), message.pose.pose
        if self._stamps and stamp < self._stamps[-1] - _TOLERANCE:  # as when a bag loops
            self._stamps.clear()
            self._poses.clear()
        if self._stamps and stamp < self._stamps[-1]:
            return
        if self._stamps and stamp == self._stamps[-1]:
            self._stamps.pop()
            self._poses.pop()
        self.frame_id = message.header.frame_id
        self._stamps.append(stamp)
        self._poses.append(np.array(_values(pose.position, pose.orientation)))


class _Transforms:
    def __init__(self, node: Node) -> None:
        self._buffer, self._has_odometry, self._newest = None, False, 0
        try:
            import tf2_ros
        except ImportError:
            return
        self._errors, self._buffer = tf2_ros.TransformException, tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def at(self, camera: str, stamp: int, frames: FrameSettings, may_wait: bool) -> Placement:
        if not self._buffer:
            raise InputError("there is no transform, as tf2_ros is not installed; set camera_mount")
        if stamp < self._newest - SECOND:  # tf2 refuses data from the past, as when a bag loops
            self._buffer.clear()
        self._newest, base, odom = stamp, frames.base_frame, frames.odom_frame
        mount = self._look_up(base, camera.lstrip("/"), stamp, may_wait)
        self._has_odometry = self._has_odometry or self._buffer.can_transform(odom, base, Time())
        if not self._has_odometry:
            return Placement(base, mount, None)
        return Placement(odom, mount, self._look_up(odom, base, stamp, may_wait))

    def _look_up(self, parent: str, child: str, stamp: int, may_wait: bool) -> Array:
        assert self._buffer
        name = f"transform from {parent!r} to {child!r}"
        try:
            found = self._buffer.lookup_transform(parent, child, Time(nanoseconds=stamp))
        except self._errors:
            try:
                found = self._buffer.lookup_transform(parent, child, Time())
            except self._errors:
                raise NotYetError(f"there is no {name}; publish it, or set camera_mount") from None
            if may_wait or abs(stamp - stamp_of(found)) > _TOLERANCE:
                raise NotYetError(f"the {name} is {_describe(stamp - stamp_of(found))}") from None
        values = _values(found.transform.translation, found.transform.rotation)
        return from_quaternion(values[:3], values[3:])


def _values(position: Any, rotation: Any) -> list[float]:
    return [position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w]


def _describe(gap: int) -> str:
    return f"{abs(gap) / SECOND:.1f} s {'older' if gap > 0 else 'newer'} than the mask"
