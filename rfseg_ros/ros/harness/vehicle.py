"""A simulated vehicle with a camera, which drives one course after another as cmd_vel says."""

import json
import math
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.course import Course
from rfseg_ros.datasets.synthetic_course import MATRIX, SyntheticCourse
from rfseg_ros.ground.steering import Velocity
from rfseg_ros.ros.harness.simulator import SHORT_TIMEOUT, TIMEOUT, Simulator
from rfseg_ros.ros.harness.track import GRID, PERIOD, Drive, Track
from rfseg_ros.ros.worker import Sleep

_COMMAND = "cmd_vel"
_BETWEEN_COURSES = 100.0  # simulated seconds, in which the nodes forget the last one


class Vehicle(Simulator):
    def __init__(self, drive: str, folder: str, *mask_topics: str) -> None:
        self._drive, self._folder = Drive(**json.loads(drive)), Path(folder)
        self._command = Velocity()
        answers = {**dict.fromkeys(mask_topics, Image), GRID: OccupancyGrid, _COMMAND: Twist}
        super().__init__("vehicle", MATRIX, answers)

    def _first_view(self) -> tuple[Array, tuple[float, ...]]:
        course = Course(self._drive.seeds[0])
        return SyntheticCourse(course).frame(*course.pose(0))[0], _level(*course.pose(0))

    def _travel(self, sleep: Sleep) -> None:
        for seed in self._drive.seeds:
            self._advance(_BETWEEN_COURSES)
            sleep(2 * SHORT_TIMEOUT)  # for the driver to stop, as its grid is old now
            self._drive_along(Course(seed, self._drive.length), sleep)
            print("driven", flush=True)

    def _drive_along(self, course: Course, sleep: Sleep) -> None:
        scene, track = SyntheticCourse(course), Track(course, self._folder)
        pose, velocity = course.pose(0), Velocity()
        while len(track.steps) < self._drive.frames and not track.is_over():
            frame, _ = scene.frame(*pose)
            if is_covered := pose[0] > self._drive.covered_from:
                frame //= 64
            answers = self._exchange(frame, _level(*pose), SHORT_TIMEOUT if is_covered else TIMEOUT)
            track.add(pose, velocity.forward, is_answered=bool(answers))
            if answers and self._drive.keep_answers:
                track.keep(self._unpack(answers))
            # A command takes effect a frame late, which stands in for a robot's latency.
            pose, velocity = _moved(*pose, velocity), self._command
            self._advance(PERIOD)
            sleep(0)
        track.save()

    def _hear(self, topic: str, message: Any) -> None:
        if topic == _COMMAND:
            self._command = Velocity(message.linear.x, message.angular.z)
        super()._hear(topic, message)


def _level(x: float, y: float, heading: float) -> tuple[float, ...]:
    return x, y, 0, 0, 0, heading


def _moved(x: float, y: float, heading: float, velocity: Velocity) -> tuple[float, float, float]:
    distance, angle = velocity.forward * PERIOD, velocity.turn * PERIOD
    chord = heading + angle / 2
    return x + distance * math.cos(chord), y + distance * math.sin(chord), heading + angle
