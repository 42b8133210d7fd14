"""Choosing a place to land in a cost grid."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.ground.cost_grid import CostGrid
from rfseg_ros.settings import LandingSettings

_CLEARLY_LARGER = 1.25  # the ratio of radii from which another site replaces the current one


class Site(NamedTuple):
    """In metres, in the grid's frame."""

    x: float
    y: float
    z: float
    radius: float  # of the circle around it that is wholly known and free


class LandingSites:
    """Follows the largest free circle from grid to grid, without jumping between similar ones."""

    def __init__(self, landing_radius: float = LandingSettings.landing_radius) -> None:
        self._least = LandingSettings(landing_radius).landing_radius
        self._site: Site | None = None
        self.largest_radius = 0.0
        """Of any free circle in the last grid."""

    def update(self, grid: CostGrid) -> Site | None:
        """The site is judged by this grid alone. None if no circle reaches `landing_radius`."""
        radii = free_radii(grid.costs) * grid.resolution
        self.largest_radius = largest = float(radii.max())
        if self._site:
            column, row = (np.subtract(self._site[:2], grid.origin[:2]) // grid.resolution).tolist()
            if 0 <= row < radii.shape[0] and 0 <= column < radii.shape[1]:
                radius = float(radii[int(row), int(column)])
                if radius >= max(self._least, largest / _CLEARLY_LARGER):
                    self._site = self._site._replace(z=grid.origin[2], radius=radius)
                    return self._site
        self._site = None
        if largest >= self._least:
            cells = np.argwhere(radii == radii.max())[:, ::-1]
            centres = (cells + 0.5) * grid.resolution + grid.origin[:2]
            x, y = centres[np.hypot(*(centres - grid.robot[:2, 3]).T).argmin()].tolist()
            self._site = Site(x, y, grid.origin[2], largest)
        return self._site


def free_radii(costs: Array) -> Array:
    """float32, in cells: a circle this large around a cell's centre covers only cells of cost 0."""
    is_free = np.pad(costs == 0, 1).view(np.uint8)
    to_centres = cv2.distanceTransform(is_free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    return np.maximum(to_centres - np.float32(math.sqrt(0.5)), 0)  # a corner may be nearer
