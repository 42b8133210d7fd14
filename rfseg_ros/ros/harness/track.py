"""Where the simulated vehicle went, judged by the course's true geometry. Imports no ROS."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.course import LENGTH, Course

GRID = "ground/grid"
PERIOD = 0.1  # seconds between frames
RADIUS, SPEED = 0.3, 1.5  # of the vehicle, in metres and metres a second
_CRAWL, _STANDING_STEPS = 0.02, 10
_FURTHEST_OFF_ROAD = 1.0  # metres


class Drive(NamedTuple):
    seeds: Sequence[int]  # one for each course
    length: float = LENGTH
    frames: int = 600  # the most for a course
    covered_from: float = math.inf  # the x beyond which the lens is covered
    keep_answers: bool = False


class Step(NamedTuple):
    """The vehicle as it takes a frame."""

    x: float
    y: float
    heading: float
    speed: float
    clearance: float  # metres between its body and the nearest obstacle
    off_road: float  # metres by which its body is beyond the road's edge
    is_answered: bool  # by every node


class Answers(NamedTuple):
    masks: dict[str, Array]  # by topic
    costs: Array
    corner: Sequence[float]
    resolution: float

    def save(self, path: Path) -> None:
        np.savez(path, *self[1:], list(self.masks), list(self.masks.values()))

    @classmethod
    def load(cls, path: Path) -> "Answers":
        with np.load(path) as file:
            costs, corner, resolution, topics, masks = file.values()
        return cls(dict(zip(topics, masks, strict=True)), costs, corner, float(resolution))


class Track:
    """The vehicle's process writes it to `folder`, and the runner reads it there."""

    def __init__(self, course: Course, folder: Path) -> None:
        self.course, self._folder = course, folder
        self.steps: list[Step] = []

    @property
    def clearance(self) -> float:
        return min(step.clearance for step in self.steps)

    @property
    def off_road(self) -> float:
        return max(step.off_road for step in self.steps)

    @property
    def outcome(self) -> str:
        if self.clearance <= 0:
            return "collided"
        if self.off_road > _FURTHEST_OFF_ROAD:
            return "left the road"
        if self.steps[-1].x >= self.course.length:
            return "finished"
        if sum(step.speed < _CRAWL for step in self.steps[-_STANDING_STEPS:]) == _STANDING_STEPS:
            return "stopped"
        return "unfinished"

    def is_over(self) -> bool:
        return bool(self.steps) and self.outcome != "unfinished"

    def add(self, pose: tuple[float, float, float], speed: float, is_answered: bool) -> None:
        course, (x, y, _) = self.course, pose
        clearance = course.distance(x, y) - RADIUS
        off_road = max(abs(course.offset(x, y)) + RADIUS - course.half_width, 0)
        self.steps.append(Step(*pose, speed, clearance, off_road, is_answered))

    def keep(self, answers: Answers) -> None:
        """As those to the latest step's frame."""
        answers.save(self._path(f"{len(self.steps) - 1}.npz"))

    def answered(self) -> Iterator[tuple[Step, Answers]]:
        for number, step in enumerate(self.steps):
            if step.is_answered:
                yield step, Answers.load(self._path(f"{number}.npz"))

    def save(self) -> None:
        self._path("json").write_text(json.dumps(self.steps))

    def load(self) -> "Track":
        self.steps = [Step(*each) for each in json.loads(self._path("json").read_text())]
        return self

    def _path(self, ending: str) -> Path:
        return self._folder / f"course-{self.course.seed}.{ending}"
