"""The geometry of a made-up course: a winding road with obstacles on it, and bushes beside it.

Distances are metres. The road runs along x from 0 to `length`, with y to the left and z up.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array

LENGTH = 30.0
_FIRST_OBSTACLE, _SPACING = 5.0, (3.5, 5.5)
_SHAPES = [  # sides, the range of radii, the range of heights, and taper
    (4, (0.4, 0.7), (0.4, 1.1), 1.0),  # crate
    (12, (0.28, 0.45), (0.7, 1.2), 1.0),  # barrel
    (8, (0.25, 0.35), (0.5, 0.9), 0.15),  # cone
    (6, (0.12, 0.18), (0.9, 1.6), 1.0),  # post
    (5, (0.4, 0.65), (0.35, 0.7), 0.55),  # boulder
]
_BUSH = 7, (0.6, 1.2), (1.0, 3.0), 0.3


class Solid(NamedTuple):
    """A convex thing on the ground. Its corners, [n, 3], run counterclockwise."""

    base: Array
    top: Array

    def distance(self, x: float, y: float) -> float:
        """From its base, and negative within it."""
        return -cv2.pointPolygonTest(self.base[:, :2].astype(np.float32), (x, y), True)


class Course:
    def __init__(self, seed: int, length: float = LENGTH) -> None:
        self.seed, self.length, rng = seed, length, np.random.default_rng(seed)
        self.half_width = rng.uniform(2.0, 2.5)
        # Two sine waves, each with its amplitude, radians a metre and phase.
        low, high = [[1.5, 0.17, 0], [0.2, 0.35, 0]], [[3.0, 0.25, 6.3], [0.5, 0.5, 6.3]]
        self._waves = rng.uniform(low, high).tolist()
        self.obstacles: list[Solid] = []
        x = _FIRST_OBSTACLE
        while x < length - 1:
            # The first is in the middle, so that no course is passed by keeping to that.
            offset = rng.uniform(-0.6, 0.6) * self.half_width if self.obstacles else 0
            shape = _SHAPES[rng.integers(len(_SHAPES))]
            self.obstacles.append(_solid(rng, self.pose(x, offset), *shape))
            x += rng.uniform(*_SPACING)
        self.bushes = [
            _solid(rng, self.pose(x, rng.choice([-1, 1]) * rng.uniform(4.5, 8)), *_BUSH)
            for x in np.arange(0, length + 15, 2.5)
        ]

    def pose(self, x: float, offset: float = 0) -> tuple[float, float, float]:
        """The x, y and heading that lie this far to the left of the road's middle at `x`."""
        y, slope = self._middle(x)
        heading = float(np.arctan(slope))
        return float(x - offset * np.sin(heading)), float(y + offset * np.cos(heading)), heading

    def offset(self, x: Any, y: Any) -> Any:
        """How far points are to the left of the road's middle. `half_width` is at its edge."""
        middle, slope = self._middle(x)
        return (y - middle) / np.sqrt(1 + slope * slope)

    def distance(self, x: float, y: float) -> float:
        """To the nearest obstacle or bush."""
        return min(each.distance(x, y) for each in self.obstacles + self.bushes)

    def _middle(self, x: Any) -> tuple[Any, Any]:
        return (
            sum(size * np.sin(rate * x + phase) for size, rate, phase in self._waves),
            sum(size * rate * np.cos(rate * x + phase) for size, rate, phase in self._waves),
        )


def _solid(
    rng: np.random.Generator,
    pose: tuple[float, float, float],
    sides: int,
    radii: tuple[float, float],
    heights: tuple[float, float],
    taper: float,
) -> Solid:
    angles = 2 * np.pi * (np.arange(sides) + rng.random()) / sides
    ring = rng.uniform(*radii) * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
    x, y, _ = pose
    return Solid(np.add(ring, (x, y, 0)), np.add(taper * ring, (x, y, rng.uniform(*heights))))
