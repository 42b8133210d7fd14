"""The ground from above, as pictures for people. The grid's x axis points up in them."""

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.costs import LETHAL
from rfseg_ros.ground.cost_grid import CostGrid
from rfseg_ros.ground.intrinsics import Intrinsics, project_line

SIDE = 800  # pixels
_UNKNOWN, _FREE, _COSTLY, _LETHAL = (150, 150, 150), (255, 255, 255), (0, 170, 255), (30, 30, 200)
_LINES, _ROBOT = (40, 40, 40), (200, 110, 0)
_MOST_LINES = 41


def draw_costs(grid: CostGrid) -> Array:
    """White is free, orange costly, red lethal and grey unknown."""
    colours = np.full((256, 3), _UNKNOWN, np.uint8)
    colours[:LETHAL], colours[LETHAL] = np.linspace(_FREE, _COSTLY, LETHAL), _LETHAL
    cells = colours[grid.costs.view(np.uint8)]
    return _finish(cv2.resize(cells, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT), grid)


def draw_frame(frame: Array, intrinsics: Intrinsics, mount: Array, grid: CostGrid) -> Array:
    """The camera's picture, laid on the grid's ground."""
    to_camera = np.linalg.inv(grid.robot @ mount)[:3]
    pixel = len(grid.costs) * grid.resolution / SIDE
    step = (pixel * to_camera[:, 0]).astype(np.float32)
    us, vs = np.empty((2, SIDE, SIDE), np.float32)
    for row in range(SIDE):
        first = np.add(grid.origin, (0.5 * pixel, (row + 0.5) * pixel, 0))
        start = (to_camera @ [*first, 1]).astype(np.float32)
        project_line(intrinsics.values, intrinsics.is_fisheye, start, step, us[row], vs[row])
    return _finish(cv2.remap(frame, us, vs, cv2.INTER_LINEAR, borderValue=_UNKNOWN), grid)


def _finish(rows_along_y: Array, grid: CostGrid) -> Array:
    """Turn it, and add lines at whole metres and the robot."""
    picture = cv2.flip(cv2.transpose(rows_along_y), -1)
    extent = len(grid.costs) * grid.resolution

    def to_pixel(x: float, y: float) -> tuple[int, int]:
        ahead, left = (x - grid.origin[0]) / extent, (y - grid.origin[1]) / extent
        return round(SIDE * (1 - left)), round(SIDE * (1 - ahead))

    spacing, lined = 10 ** max(int(np.ceil(np.log10(extent / _MOST_LINES))), 0), picture.copy()
    firsts = np.ceil(np.divide(grid.origin[:2], spacing)) * spacing
    for offset in np.arange(0, extent, spacing):
        column, row = to_pixel(*firsts + offset)
        cv2.line(lined, (column, 0), (column, SIDE), _LINES)
        cv2.line(lined, (0, row), (SIDE, row), _LINES)
    picture = cv2.addWeighted(picture, 0.65, lined, 0.35, 0)
    outline = np.array([[2, 0, 0], [-1, 1, 0], [-1, -1, 0]]) * extent / 80
    corners = [to_pixel(*each[:2]) for each in outline @ grid.robot[:3, :3].T + grid.robot[:3, 3]]
    cv2.fillPoly(picture, [np.array(corners)], _ROBOT, cv2.LINE_AA)
    text, font = f"squares of {spacing} m", cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(picture, text, (12, SIDE - 14), font, 0.8, (0, 0, 0), 2, cv2.LINE_AA)
    return picture
