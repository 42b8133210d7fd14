"""Steer toward the widest stretch of a drivable class. Stop on a blind camera and on old masks.

    python3 follow_road.py --ros-args -p drivable:=road

A mask's age comes from its stamp, so with a bag or a simulator, add `-p use_sim_time:=true`.
This is an example of reading the topics, and no safe planner.
"""

import time

import numpy as np
import rclpy
from cv_bridge import CvBridge
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import GetParameters
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image

SPEED, TURN_RATE = 0.5, 1.0  # m/s, and rad/s for a target at the image's edge
STALE_AFTER = 0.5  # seconds
LEAST_CONFIDENCE, LEAST_FREE = 128, 0.6
UNLABELED, MOST_UNLABELED = 255, 0.5


class RoadFollower(Node):
    def __init__(self) -> None:
        super().__init__("follow_road")
        self._drivable = self.declare_parameter("drivable", "road").value
        self._max_age = self.declare_parameter("max_age", STALE_AFTER).value  # seconds
        self._class_id: int | None = None
        self._latest: dict[str, Image] = {}
        self._command, self._planned_at = Twist(), float("-inf")
        self._segmenter = self.create_client(GetParameters, "segmentation_node/get_parameters")
        self._request = None
        for name in "mask", "confidence":
            topic = f"segmentation/{name}"
            self.create_subscription(
                Image, topic, lambda image, name=name: self._pair(name, image), 2
            )
        self._velocity = self.create_publisher(Twist, "cmd_vel", 1)
        # On the steady clock, since simulated time may stop along with the masks.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.1, self._drive, clock=steady)
        self.create_timer(1.0, self._ask_for_classes, clock=steady)

    def _ask_for_classes(self) -> None:
        """Again and again, as the segmenter may come back with another model."""
        if self._request:
            self._segmenter.remove_pending_request(self._request)
        self._request = self._segmenter.call_async(GetParameters.Request(names=["class_names"]))
        self._request.add_done_callback(self._find_class)

    def _find_class(self, request: rclpy.Future) -> None:
        for value in request.result().values:
            if self._drivable not in (names := value.string_array_value):
                raise SystemExit(f"the model has no class {self._drivable!r}, only {names}")
            self._class_id = names.index(self._drivable)

    def _pair(self, name: str, image: Image) -> None:
        self._latest[name] = image
        mask, confidence = self._latest.get("mask"), self._latest.get("confidence")
        if mask and confidence and mask.header.stamp == confidence.header.stamp:
            self._latest.clear()
            self._command, self._planned_at = self._plan(mask, confidence), time.monotonic()

    def _plan(self, mask: Image, confidence: Image) -> Twist:
        age = (self.get_clock().now() - Time.from_msg(mask.header.stamp)).nanoseconds / 1e9
        ids, chances = (CvBridge().imgmsg_to_cv2(each) for each in (mask, confidence))
        if abs(age) > self._max_age:
            reason = f"the mask is {age:.1f} s old"
        elif (ids == UNLABELED).mean() > MOST_UNLABELED:
            reason = "the camera cannot see"
        else:
            return steer((ids == self._class_id) & (chances >= LEAST_CONFIDENCE))
        self.get_logger().warning(f"Stopping, as {reason}", throttle_duration_sec=5.0)
        return Twist()

    def _drive(self) -> None:
        is_fresh = time.monotonic() - self._planned_at < STALE_AFTER
        self._velocity.publish(self._command if is_fresh else Twist())


def steer(free: np.ndarray) -> Twist:
    """Toward the middle of the widest run of columns whose lower third is mostly free."""
    columns = free[2 * len(free) // 3 :].mean(axis=0) >= LEAST_FREE
    runs = np.flatnonzero(np.diff(columns, prepend=False, append=False)).reshape(-1, 2)
    command = Twist()
    if len(runs):
        middle = runs[np.diff(runs).argmax()].mean() / len(columns)
        command.linear.x, command.angular.z = SPEED, TURN_RATE * float(1 - 2 * middle)
    return command


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(RoadFollower())
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
