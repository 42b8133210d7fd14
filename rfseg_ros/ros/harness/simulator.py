"""What the simulated vehicle and aircraft share.

They run in lockstep: the clock goes on once the nodes have answered a frame, so a busy machine
gives what an idle one does. Lines on standard output tell the runner how far they are.
"""

import threading
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from geometry_msgs.msg import Pose
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.ground.poses import to_quaternion
from rfseg_ros.ros.harness.track import GRID, PERIOD, Answers
from rfseg_ros.ros.outputs.image_messages import to_message
from rfseg_ros.ros.worker import Sleep, Worker

# Real seconds. ground_node does not answer a frame that it refuses, so each wait needs an end.
TIMEOUT, SHORT_TIMEOUT, _UNTIL_STOPPED = 5.0, 0.25, 1e6


class Simulator(Node):
    """A camera with this `matrix`, and odometry. `answers` are the types of the topics it hears."""

    def __init__(self, name: str, matrix: Array, answers: Mapping[str, Any]) -> None:
        super().__init__(name)
        self._matrix, self._topics, self._bridge = matrix, answers, CvBridge()
        self._mask_topics = [topic for topic, kind in answers.items() if kind is Image]
        self._seconds = 0.0
        self._answers: dict[str, Any] = {}  # to the latest frame, by topic
        self._answered = threading.Condition()
        kinds = {"/clock": Clock, "odom": Odometry, "camera_info": CameraInfo, "image": Image}
        self._out = {topic: self.create_publisher(kind, topic, 5) for topic, kind in kinds.items()}
        for topic, kind in answers.items():
            self.create_subscription(kind, topic, partial(self._hear, topic), 5)
        self._worker = Worker(self, self._work)

    def destroy_node(self) -> None:
        self._worker.stop()
        super().destroy_node()

    def _first_view(self) -> tuple[Array, tuple[float, ...]]:
        """The frame and pose to send while the nodes start."""
        raise NotImplementedError

    def _travel(self, sleep: Sleep) -> None:
        raise NotImplementedError

    def _work(self, sleep: Sleep) -> None:
        self._await_answers(self._mask_topics, sleep)
        print("segmenting", flush=True)
        self._await_answers(self._topics, sleep)
        self._travel(sleep)
        sleep(_UNTIL_STOPPED)

    def _await_answers(self, topics: Iterable[str], sleep: Sleep) -> None:
        view, timeout = self._first_view(), SHORT_TIMEOUT
        while not self._answers.keys() >= set(topics):
            self._advance(PERIOD)
            self._exchange(*view, timeout)
            timeout = min(1.1 * timeout, TIMEOUT)  # a slow board needs longer to answer
            sleep(0)

    def _advance(self, seconds: float) -> None:
        self._seconds += seconds
        self._out["/clock"].publish(Clock(clock=self._stamp()))

    def _stamp(self) -> Any:
        return Time(seconds=self._seconds).to_msg()

    def _exchange(self, frame: Array, pose: tuple[float, ...], timeout: float) -> dict[str, Any]:
        """Publish a frame, with x, y, z, roll, pitch and yaw.

        Returns each topic's answer, or nothing if one is missing.
        """
        odometry = Odometry(header=Header(stamp=self._stamp(), frame_id="odom"))
        odometry.pose.pose = _as_message(pose)
        image = to_message(frame, "bgr8")
        image.header = Header(stamp=self._stamp(), frame_id="camera")
        info = CameraInfo(
            header=image.header, width=image.width, height=image.height, k=self._matrix.ravel()
        )
        with self._answered:
            self._answers = {}
            for topic, message in ("odom", odometry), ("camera_info", info), ("image", image):
                self._out[topic].publish(message)
            if self._answered.wait_for(lambda: len(self._answers) == len(self._topics), timeout):
                return self._answers
        return {}

    def _hear(self, topic: str, message: Any) -> None:
        with self._answered:
            if not hasattr(message, "header") or message.header.stamp == self._stamp():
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


def _as_message(pose: tuple[float, ...]) -> Pose:
    message = Pose()
    position, orientation = message.position, message.orientation
    position.x, position.y, position.z = map(float, pose[:3])
    orientation.x, orientation.y, orientation.z, orientation.w = to_quaternion(*pose[3:])
    return message
