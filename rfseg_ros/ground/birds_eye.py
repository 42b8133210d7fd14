"""The ground from above, as pictures for people. The grid's x axis points up in them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.costs import LETHAL
from rfseg_ros.ground.cost_grid import CostGrid
from rfseg_ros.ground.intrinsics import Intrinsics, project_line
from rfseg_ros.ground.landing import Site

_UNKNOWN, _FREE, _COSTLY, _LETHAL = (150, 150, 150), (255, 255, 255), (0, 170, 255), (30, 30, 200)
_LINES, _ROBOT, _SITE = (40, 40, 40), (200, 110, 0), (40, 160, 0)
_MOST_LINES = 50


class BirdsEye(NamedTuple):
    """A square of the ground, in metres."""

    x: float
    y: float
    extent: float
    side: int = 720  # of its pictures, in pixels

    @classmethod
    def around_view(cls, grid: CostGrid) -> "BirdsEye":
        """The smallest that holds the robot and all that its camera sees."""
        cells = np.argwhere(grid.seen.cells)[:, ::-1] * grid.resolution + grid.origin[:2]
        points = np.vstack([cells, grid.robot[:2, 3]])
        extent = 1.1 * np.ptp(points, axis=0).max() + 4 * grid.resolution
        x, y = (points.min(axis=0) + points.max(axis=0) - extent) / 2
        return cls(x, y, extent)

    def draw_costs(
        self, costs: Array, corner: Sequence[float], resolution: float, robot: Array
    ) -> Array:
        """White is free, orange costly, red lethal and grey unknown."""
        colours = np.full((256, 3), _UNKNOWN, np.uint8)
        colours[:LETHAL], colours[LETHAL] = np.linspace(_FREE, _COSTLY, LETHAL), _LETHAL
        offsets = (np.arange(self.side) + 0.5) * self.extent / self.side
        places = (
            ((start + offsets - edge) // resolution).astype(np.float32)
            for start, edge in zip(self[:2], corner, strict=False)
        )
        cells, (columns, rows) = colours[costs.view(np.uint8)], np.meshgrid(*places)
        return self._finish(
            cv2.remap(cells, columns, rows, cv2.INTER_NEAREST, borderValue=_UNKNOWN), robot
        )

    def draw_frame(self, frame: Array, intrinsics: Intrinsics, mount: Array, robot: Array) -> Array:
        """The camera's picture, laid on the plane of zero height."""
        to_camera, pixel = np.linalg.inv(robot @ mount)[:3], self.extent / self.side
        step = (pixel * to_camera[:, 0]).astype(np.float32)
        us, vs = np.empty((2, self.side, self.side), np.float32)
        for row in range(self.side):
            first = self.x + 0.5 * pixel, self.y + (row + 0.5) * pixel, 0, 1
            start = (to_camera @ first).astype(np.float32)
            project_line(intrinsics.values, intrinsics.is_fisheye, start, step, us[row], vs[row])
        return self._finish(cv2.remap(frame, us, vs, cv2.INTER_LINEAR, borderValue=_UNKNOWN), robot)

    def draw_site(self, picture: Array, site: Site) -> None:
        centre, radius = (
            self._to_pixel(site.x, site.y),
            round(self.side * site.radius / self.extent),
        )
        cv2.circle(picture, centre, radius, _SITE, 4, cv2.LINE_AA)
        cv2.drawMarker(picture, centre, _SITE, thickness=3)

    def _finish(self, rows_along_y: Array, robot: Array) -> Array:
        """Turn it, and add lines at whole metres and the robot."""
        picture = cv2.flip(cv2.transpose(rows_along_y), -1)
        spacing, lined = (
            10 ** max(int(np.ceil(np.log10(self.extent / _MOST_LINES))), 0),
            picture.copy(),
        )
        firsts = np.ceil(np.divide(self[:2], spacing)) * spacing
        for offset in np.arange(0, self.extent, spacing):
            column, row = self._to_pixel(*firsts + offset)
            cv2.line(lined, (column, 0), (column, self.side), _LINES)
            cv2.line(lined, (0, row), (self.side, row), _LINES)
        picture = cv2.addWeighted(picture, 0.6, lined, 0.4, 0)
        outline = np.array([[2, 0, 0], [-1, 1, 0], [-1, -1, 0]]) * self.extent / 80
        corners = [self._to_pixel(x, y) for x, y, _ in outline @ robot[:3, :3].T + robot[:3, 3]]
        cv2.fillPoly(picture, [np.array(corners)], _ROBOT, cv2.LINE_AA)
        text, font = f"squares of {spacing} m", cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, text, (12, self.side - 14), font, 0.8, (0, 0, 0), 2, cv2.LINE_AA)
        return picture

    def _to_pixel(self, x: float, y: float) -> tuple[int, int]:
        ahead, left = (x - self.x) / self.extent, (y - self.y) / self.extent
        return round(self.side * (1 - left)), round(self.side * (1 - ahead))
