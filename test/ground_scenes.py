"""Masks of boxes on flat ground, traced pixel by pixel through OpenCV's own undistortion."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros import Intrinsics

SKY, ROAD, SIDEWALK, CAR = 0, 3, 4, 8  # in street
WIDTH, HEIGHT = 320, 240


class Lens(NamedTuple):
    focal: float = 250.0
    distortion: tuple = ()
    model: str = "plumb_bob"

    @property
    def matrix(self):
        return np.array([[self.focal, 0, 158.0], [0, 1.02 * self.focal, 121.0], [0, 0, 1]])

    @property
    def intrinsics(self):
        return Intrinsics.of(WIDTH, HEIGHT, self.matrix, self.distortion, self.model)


PINHOLE = Lens()
LENSES = [
    PINHOLE,
    Lens(250, (-0.25, 0.08, 0.002, -0.003, 0)),
    Lens(220, (0.9, 0.2, 0.001, 0.001, 0.01, 1.2, 0.4, 0.05), "rational_polynomial"),
    Lens(150, (-0.03, 0.01, -0.002, 0.0005), "equidistant"),
]


@cache
def rays(lens):
    pixels = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).reshape(-1, 1, 2) * 1.0
    if lens.model == "equidistant":
        flat = cv2.fisheye.undistortPoints(pixels, lens.matrix, np.array(lens.distortion))
    else:
        until = cv2.TERM_CRITERIA_COUNT, 50, 0
        coefficients = np.array(lens.distortion or [0.0] * 4)
        flat = cv2.undistortPointsIter(pixels, lens.matrix, coefficients, None, None, until)
    return np.dstack([flat.reshape(HEIGHT, WIDTH, 2), np.ones((HEIGHT, WIDTH))])


def render(camera, lens=PINHOLE, ground=lambda x, y: ROAD, boxes=(), slope=0.0):
    """Each box is two opposite corners. The ground rises by `slope` along x."""
    eye, directions = camera[:3, 3], rays(lens) @ camera[:3, :3].T
    up = np.array([-slope, 0, 1])
    with np.errstate(all="ignore"):
        depth = -(eye @ up) / (directions @ up)
        x, y, _ = (eye + directions * depth[..., None]).transpose(2, 0, 1)
        mask = np.where(depth > 0, ground(x, y), SKY).astype(np.uint8)
        for corners in boxes:
            planes = (np.array(corners) - eye)[:, None, None] / directions
            enters, leaves = planes.min(axis=0).max(axis=2), planes.max(axis=0).min(axis=2)
            mask[(enters > 0) & (enters < leaves)] = CAR
    return mask


def sure(mask, confidence=230):
    return mask, np.full_like(mask, confidence)


def centres(costs, origin, resolution):
    """The x and y of each cell."""
    rows, columns = (np.indices(costs.shape) + 0.5) * resolution
    return columns + origin[0], rows + origin[1]


def cost_at(grid, x, y):
    column, row = (np.subtract((x, y), grid.origin[:2]) // grid.resolution).astype(int)
    return grid.costs[row, column]
