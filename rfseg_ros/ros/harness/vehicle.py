"""A simulated vehicle with a camera, which drives one course after another as cmd_vel says.

It runs in lockstep: its clock goes on once the nodes have answered a frame, so a busy machine
drives as an idle one does. Lines on standard output tell the runner how far it is.
"""

import json
import math
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.course import Course
from rfseg_ros.datasets.synthetic_course import HEIGHT, MATRIX, WIDTH, SyntheticCourse
from rfseg_ros.ground.steering import Velocity
from rfseg_ros.ros.harness.track import GRID, PERIOD, Answers, Drive, Track
from rfseg_ros.ros.worker import Sleep, Worker

_COMMAND = "cmd_vel"
_BETWEEN_COURSES = 100.0  # simulated seconds, in which the nodes forget the last one
# Real seconds. ground_node does not answer a frame that it refuses, so each wait needs an end.
_TIMEOUT, _SHORT_TIMEOUT, _UNTIL_STOPPED = 5.0, 0.25, 1e6


class Vehicle(Node):
    def __init__(self, drive: str, folder: str, *mask_topics: str) -> None:
        super().__init__("vehicle")
        self._drive, self._folder = Drive(**json.loads(drive)), Path(folder)
        self._mask_topics, self._bridge = mask_topics, CvBridge()
        self._seconds, self._command = 0.0, Velocity()
        self._answers: dict[str, Any] = {}  # to the latest frame, by topic
        self._answered = threading.Condition()
        kinds = {"/clock": Clock, "odom": Odometry, "camera_info": CameraInfo, "image": Image}
        self._out = {topic: self.create_publisher(kind, topic, 5) for topic, kind in kinds.items()}
        self._topics = {**dict.fromkeys(mask_topics, Image), GRID: OccupancyGrid, _COMMAND: Twist}
        for topic, kind in self._topics.items():
            self.create_subscription(kind, topic, lambda m, topic=topic: self._hear(topic, m), 5)
        self._worker = Worker(self, self._work)

    def destroy_node(self) -> None:
        self._worker.stop()
        super().destroy_node()

    def _work(self, sleep: Sleep) -> None:
        self._await_answers(self._mask_topics, sleep)
        print("segmenting", flush=True)
        self._await_answers(self._topics, sleep)
        for seed in self._drive.seeds:
            self._advance(_BETWEEN_COURSES)
            sleep(2 * _SHORT_TIMEOUT)  # for the driver to stop, as its grid is old now
            self._drive_along(Course(seed, self._drive.length), sleep)
            print("driven", flush=True)
        sleep(_UNTIL_STOPPED)

    def _await_answers(self, topics: Iterable[str], sleep: Sleep) -> None:
        """Stand and send frames, while the nodes start."""
        course, timeout = Course(self._drive.seeds[0]), _SHORT_TIMEOUT
        frame, _ = SyntheticCourse(course).frame(*course.pose(0))
        while not self._answers.keys() >= set(topics):
            self._advance(PERIOD)
            self._exchange(frame, course.pose(0), timeout)
            timeout = min(1.1 * timeout, _TIMEOUT)  # a slow board needs longer to answer
            sleep(0)

    def _drive_along(self, course: Course, sleep: Sleep) -> None:
        scene, track = SyntheticCourse(course), Track(course, self._folder)
        pose, velocity = course.pose(0), Velocity()
        while len(track.steps) < self._drive.frames and not track.is_over():
            frame, _ = scene.frame(*pose)
            if is_covered := pose[0] > self._drive.covered_from:
                frame //= 64
            answers = self._exchange(frame, pose, _SHORT_TIMEOUT if is_covered else _TIMEOUT)
            track.add(pose, velocity.forward, is_answered=bool(answers))
            if answers and self._drive.keep_answers:
                track.keep(self._unpack(answers))
            # A command takes effect a frame late, which stands in for a robot's latency.
            pose, velocity = _moved(*pose, velocity), self._command
            self._advance(PERIOD)
            sleep(0)
        track.save()

    def _advance(self, seconds: float) -> None:
        self._seconds += seconds
        self._out["/clock"].publish(Clock(clock=self._stamp()))

    def _stamp(self) -> Any:
        return Time(seconds=self._seconds).to_msg()

    def _exchange(self, frame: Array, pose: tuple[float, ...], timeout: float) -> dict[str, Any]:
        """Publish a frame. Returns each topic's answer, or nothing if one is missing."""
        odometry = Odometry(header=Header(stamp=self._stamp(), frame_id="odom"))
        position, orientation = odometry.pose.pose.position, odometry.pose.pose.orientation
        position.x, position.y, heading = pose
        orientation.z, orientation.w = math.sin(heading / 2), math.cos(heading / 2)
        image = self._bridge.cv2_to_imgmsg(frame, "bgr8")
        image.header = Header(stamp=self._stamp(), frame_id="camera")
        info = CameraInfo(header=image.header, width=WIDTH, height=HEIGHT, k=MATRIX.ravel())
        with self._answered:
            self._answers = {}
            for topic, message in ("odom", odometry), ("camera_info", info), ("image", image):
                self._out[topic].publish(message)
            if self._answered.wait_for(lambda: len(self._answers) == len(self._topics), timeout):
                return self._answers
        return {}

    def _hear(self, topic: str, message: Any) -> None:
        with self._answered:
            if topic == _COMMAND:
                self._command = Velocity(message.linear.x, message.angular.z)
            if topic == _COMMAND or message.header.stamp == self._stamp():
                self._answers[topic] = message
                self._answered.notify()

    def _unpack(self, answers: dict[str, Any]) -> Answers:
        info = answers[GRID].info
        return Answers(
            {topic: self._bridge.imgmsg_to_cv2(answers[topic]) for topic in self._mask_topics},
            np.asarray(answers[GRID].data, np.int8).reshape(info.height, info.width),
            (info.origin.position.x, info.origin.position.y),
            info.resolution,
        )


def _moved(x: float, y: float, heading: float, velocity: Velocity) -> tuple[float, float, float]:
    distance, angle = velocity.forward * PERIOD, velocity.turn * PERIOD
    chord = heading + angle / 2
    return x + distance * math.cos(chord), y + distance * math.sin(chord), heading + angle
