"""A camera's flight over a flat picture of the ground, and what the nodes made of it.

Imports no ROS. The picture's bottom left corner is the origin, with x to the right and y up.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.ground.landing import Site, free_radii
from rfseg_ros.ground.poses import camera_mount, from_angles
from rfseg_ros.ros.harness.track import Answers

SITE = "ground/landing_site"
PERIOD, PIXEL = 0.2, 0.1  # seconds between frames, and metres for a pixel of the ground's picture
SIZE, _FOCAL = (480, 360), 400
MATRIX = np.array([[_FOCAL, 0, (SIZE[0] - 1) / 2], [0, _FOCAL, (SIZE[1] - 1) / 2], [0, 0, 1]])
MOUNT = 0.0, 0.0, -0.1, 0.0, math.pi / 2, 0.0
LANDING_RADIUS = 2.0
PARAMETERS = {"resolution": 0.25, "max_range": 50.0, "memory": 60.0}  # of ground_node
_HEIGHT, _CLIMB = _FOCAL * PIXEL, 0.25  # metres, and the natural logarithm of the greatest factor
_SPEED, _TURN, _SWAY = 8.0, 0.4, 0.05  # metres and radians a second, and radians
_MARGIN = 45.0  # metres from the picture's edge, so that the camera sees nothing beyond it


class Flight(NamedTuple):
    seed: int
    frames: int
    extent: tuple[float, float]  # of the ground along x and y, in metres

    def pose(self, number: int) -> tuple[float, ...]:
        """x, y, z, roll, pitch and yaw. Each swings or turns at a rate of its own."""
        rng, seconds = np.random.default_rng(self.seed), number * PERIOD
        middle = np.divide(self.extent, 2)
        reach = np.maximum(middle - _MARGIN, 1)
        rates = np.r_[_SPEED / reach, 0.3, 1.5, 1.5, _TURN] * rng.uniform(0.6, 1, 6)
        phases = rng.uniform(0, 2 * np.pi, 6) + rates * seconds
        x, y = middle + reach * np.sin(phases[:2])
        roll, pitch = _SWAY * np.sin(phases[3:5])
        return x, y, _HEIGHT * math.exp(_CLIMB * math.sin(phases[2])), roll, pitch, phases[5]

    def frame(self, ground: Array, number: int) -> Array:
        """What the camera sees of an image, or of its labels."""
        camera = from_angles(*self.pose(number)) @ camera_mount(*MOUNT)
        top = (len(ground) - 0.5) * PIXEL
        to_metres = np.array([[PIXEL, 0, PIXEL / 2], [0, -PIXEL, top], [0, 0, 0], [0, 0, 1]])
        homography = MATRIX @ np.linalg.inv(camera)[:3] @ to_metres
        interpolation = cv2.INTER_CUBIC if ground.ndim == 3 else cv2.INTER_NEAREST
        return cv2.warpPerspective(ground, homography, SIZE, flags=interpolation)


class FlightLog:
    """The aircraft's process writes it to `folder`, and the runner reads it there."""

    def __init__(self, flight: Flight, folder: Path) -> None:
        self.flight, self._folder = flight, folder

    def keep(self, number: int, answers: Answers, centre: list[float]) -> None:
        """`centre` is the announced x, y and z, or empty."""
        answers.save(self._path(number, "npz"))
        self._path(number, "json").write_text(json.dumps(centre))

    def answered(self) -> Iterator[tuple[int, Answers, Site | None]]:
        """A site's radius is that of the free circle around it in the published grid."""
        for number in range(self.flight.frames):
            if not self._path(number, "json").exists():
                continue
            answers, site = Answers.load(self._path(number, "npz")), None
            if centre := json.loads(self._path(number, "json").read_text()):
                x, y, z = centre
                cell = np.subtract((x, y), answers.corner) // answers.resolution
                radius = free_radii(answers.costs)[int(cell[1]), int(cell[0])]
                site = Site(x, y, z, radius * answers.resolution)
            yield number, answers, site

    def _path(self, number: int, ending: str) -> Path:
        return self._folder / f"flight-{self.flight.seed}-{number}.{ending}"


def extent_of(ground: Array) -> tuple[float, float]:
    return ground.shape[1] * PIXEL, ground.shape[0] * PIXEL


def labels_under(site: Site, labels: Array) -> Array:
    """Those of the pixels whose centres lie in its circle."""
    ys, xs = ((np.arange(side) + 0.5) * PIXEL for side in labels.shape)
    down, across = ys[::-1] - site.y, xs - site.x
    rows, columns = abs(down) < site.radius, abs(across) < site.radius
    is_inside = np.hypot(down[rows, None], across[columns]) < site.radius
    return labels[np.ix_(rows, columns)][is_inside]
