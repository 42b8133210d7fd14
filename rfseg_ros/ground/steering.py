"""Steering by a cost grid: try a fan of paths, and take the one with the most cheap ground.

It has no goal. It follows whatever is cheap, such as a road between verges.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.costs import LETHAL
from rfseg_ros.settings import SteeringSettings

_STEPS, _BENDS = 40, 15  # along a path, and of each of its two arcs
_FIRST_ARC = 0.35  # of a path
_SHARPEST = 5.0  # radians that the tightest arc would turn over a whole path
_NEARNESS_PENALTY, _BEND_PENALTY = 0.8, 0.15  # at the least clearance, and on the tightest arc
_COST_SCALE = 50  # ground of this cost is worth 1/e of free ground
_STOP_AT, _SLOW_FROM = 0.1, 0.6  # shares of the path that are clear


class Velocity(NamedTuple):
    forward: float = 0.0  # metres a second
    turn: float = 0.0  # radians a second, to the left


class Steering:
    def __init__(self, settings: SteeringSettings) -> None:
        self._settings = settings
        pairs = np.array(list(product(np.linspace(-1, 1, _BENDS), repeat=2)))
        pairs *= abs(pairs)  # more of the gentle ones
        self._bends = np.where(np.arange(_STEPS) < _FIRST_ARC * _STEPS, pairs[:, :1], pairs[:, 1:])
        headings = np.cumsum(self._bends, axis=1) * _SHARPEST / _STEPS
        # Places are complex numbers, x + iy, so that a product turns them.
        steps = np.exp(1j * headings) * settings.look_ahead / _STEPS
        self._paths = np.cumsum(steps, axis=1) - steps  # each starts at the robot
        self._progress = np.clip(1 + 2 * np.cos(headings), 0, 1)  # a way back is worth nothing

    def steer(self, costs: Array, resolution: float, place: complex, heading: float) -> Velocity:
        """`costs` is as in an OccupancyGrid. The robot's `place` is in metres from its corner."""
        settings = self._settings
        cells = (place + self._paths * np.exp(1j * heading)) / resolution - (0.5 + 0.5j)
        clearance = _look_up(self._room(costs, resolution, place), cells) - settings.radius
        # A robot that is already within the margin may still move away.
        least = np.clip(clearance[0, 0], 0, settings.margin)
        is_clear = np.logical_and.accumulate(clearance >= least, axis=1)

        # Unknown ground is worth nothing, so a robot that knows none stands still.
        worth = np.where(costs < 0, 0, np.exp(-costs.astype(np.float32) / _COST_SCALE))
        footprint = (2 * round(settings.radius / resolution) + 1,) * 2
        nearness = np.clip(1 - (clearance - settings.margin) / (2 * settings.radius), 0, 1)
        ease = np.exp(-_NEARNESS_PENALTY * nearness**2 - _BEND_PENALTY * abs(self._bends))
        gains = _look_up(cv2.blur(worth, footprint), cells) * self._progress * ease * is_clear
        best = gains.sum(axis=1).argmax()
        if not gains[best].any():
            return Velocity()

        speed = np.interp(is_clear[best].mean(), [_STOP_AT, _SLOW_FROM], [0, settings.speed])
        curvature = self._bends[best, 0] * _SHARPEST / settings.look_ahead
        return Velocity(float(speed), float(speed * curvature))

    def _room(self, costs: Array, resolution: float, place: complex) -> Array:
        """Metres from each cell to the nearest that is lethal, or is unknown and so may be."""
        y, x = ((each + 0.5) * resolution for each in np.ogrid[: len(costs), : costs.shape[1]])
        is_far = np.hypot(x - place.real, y - place.imag) > self._settings.blind_range
        is_open = (costs < LETHAL) & ~((costs < 0) & is_far)
        cells = cv2.distanceTransform(is_open.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return np.multiply(cells, resolution, dtype=np.float32)


def _look_up(values: Array, cells: Array) -> Array:
    """Zero outside the grid."""
    columns, rows = cells.real.astype(np.float32), cells.imag.astype(np.float32)
    return cv2.remap(values, columns, rows, cv2.INTER_LINEAR)
