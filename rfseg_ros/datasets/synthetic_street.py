"""A drive down a made-up street with exact labels, for the tests and benchmarks.

Distances are metres: x to the right, y up from the ground, z along the street.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.labels import LabelClass

CLASSES = (
    LabelClass("sky", (110, 170, 230)),
    LabelClass("road", (128, 64, 128)),
    LabelClass("sidewalk", (240, 60, 220)),
    LabelClass("building", (170, 60, 40)),
    LabelClass("tree", (70, 160, 40)),
    LabelClass("car", (250, 200, 30)),
)
SKY, ROAD, SIDEWALK, BUILDING, TREE, CAR = range(len(CLASSES))

_EYE_HEIGHT = 1.6
_KERB = 4.5
_HOUSE_FRONT = 9.0
_VISIBILITY = 120.0
_BLOCK = 12.0  # each stretch of this length has its own houses, trees and cars
_TEXELS = 128
HAZE = np.array([225, 215, 205], np.float32)


class _Panel(NamedTuple):
    """An upright rectangle: across the street if its z's are equal, else along it."""

    label: int
    x: tuple[float, float]
    z: tuple[float, float]
    height: float
    texture: Array  # BGRA


class SyntheticStreet:
    """The same seed and distance always give the same frame."""

    def __init__(self, width: int = 640, height: int = 480, seed: int = 0) -> None:
        self._seed = seed
        self._grain = noise(np.random.default_rng(seed), 512)
        self._blocks: dict[int, list[_Panel]] = {}
        # How far each pixel's ray moves to the right, and up, for each metre ahead.
        self._right = ((np.arange(width) + 0.5 - width / 2) / (0.8 * width)).astype(np.float32)
        self._up = ((height // 2 - np.arange(height) - 0.5) / (0.8 * width)).astype(np.float32)

    def frame(self, distance: float) -> tuple[Array, Array]:
        """The BGR image and the class ids seen after driving this far."""
        eye_x = float(np.sin(distance / 17))
        image, labels, depth = self._sky_and_ground(eye_x, distance)
        for block in range(int(distance // _BLOCK), int((distance + _VISIBILITY) // _BLOCK)):
            if block not in self._blocks:
                self._blocks[block] = _furnish(np.random.default_rng([self._seed, block]), block)
            for panel in self._blocks[block]:
                self._draw(panel, eye_x, distance, image, labels, depth)
        haze = np.where(labels == SKY, 0, np.minimum(depth / (2.5 * _VISIBILITY), 1))[..., None]
        exposure = 1 + 0.15 * np.sin(distance / 23)
        return cv2.convertScaleAbs(image + (HAZE - image) * haze, alpha=exposure), labels

    def save(self, folder: Path, distances: Iterable[float]) -> None:
        """Write the frames at these distances as a dataset."""
        write_dataset(folder, CLASSES, map(self.frame, distances))

    def _sky_and_ground(self, eye_x: float, eye_z: float) -> tuple[Array, Array, Array]:
        right, up = np.meshgrid(self._right, self._up)
        depth = np.minimum(_EYE_HEIGHT / abs(up), 500)
        x, z = eye_x + right * depth, eye_z % 600 + depth
        grain = cv2.remap(self._grain, x * 40, z * 20, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        labels = np.where(up > 0, SKY, np.where(abs(x) < _KERB, ROAD, SIDEWALK)).astype(np.uint8)
        marking = (abs(x) < 0.08) & (z % 6 < 3)
        joint = (x % 0.8 < 0.05) | (z % 0.8 < 0.05)
        shade = np.where(labels == ROAD, 95 + 120 * marking, 125 - 35 * joint) + 7 * grain
        image = shade[..., None].astype(np.float32) * np.array([1.02, 1, 0.98], np.float32)
        above = self._up > 0
        image[above] = clear_sky(self._up[above, None])
        return image, labels, np.where(up > 0, np.float32(np.inf), depth)

    def _draw(
        self, panel: _Panel, eye_x: float, eye_z: float, image: Array, labels: Array, depth: Array
    ) -> None:
        left, right = (x - eye_x for x in panel.x)
        near, far = (z - eye_z for z in panel.z)
        if near == far:
            ahead = np.full_like(self._right, near)
            along = (self._right * near - left) / (right - left)
        else:
            ahead = left / (self._right + 1e-9)
            along = (ahead - near) / (far - near)
        columns = np.flatnonzero((along >= 0) & (along < 1) & (ahead > 0.3))
        if not len(columns):
            return
        span = slice(columns[0], columns[-1] + 1)
        down = 1 - (_EYE_HEIGHT + self._up[:, None] * ahead[span]) / panel.height
        u, v = np.broadcast_arrays(along[span] * (_TEXELS - 1), down * (_TEXELS - 1))
        texels = cv2.remap(panel.texture, u.copy(), v.copy(), cv2.INTER_LINEAR)
        seen = (texels[..., 3] > 127) & (ahead[span] < depth[:, span])
        np.copyto(image[:, span], texels[..., :3], where=seen[..., None])
        np.copyto(labels[:, span], np.uint8(panel.label), where=seen)
        np.copyto(depth[:, span], ahead[span], where=seen)


def _furnish(rng: np.random.Generator, block: int) -> list[_Panel]:
    start, panels = block * _BLOCK, []
    for side in -1, 1:
        front, height, facade = side * _HOUSE_FRONT, rng.uniform(5, 13), _facade(rng)
        panels.append(_Panel(BUILDING, (front, front), (start, start + _BLOCK), height, facade))
        panels.append(_Panel(BUILDING, (front, 2 * front), (start, start), height, facade))
        for label, paint, x, width, height in [
            (TREE, _tree, side * 6.5, rng.uniform(3, 4.5), rng.uniform(5, 7)),
            (CAR, _car, side * 3.3, 1.9, rng.uniform(1.4, 1.8)),
        ]:
            if rng.random() < 0.6:
                z = start + rng.uniform(0, _BLOCK)
                edges = x - width / 2, x + width / 2
                panels.append(_Panel(label, edges, (z, z), height, paint(rng)))
    return panels


def clear_sky(slopes: Array) -> Array:
    """The BGR colour of rays that rise this steeply."""
    return HAZE + slopes[..., None] * np.array([30, -90, -200])


def noise(rng: np.random.Generator, side: int = _TEXELS) -> Array:
    """A square of fine grain, with a deviation of about 1."""
    smooth: Array = cv2.GaussianBlur(rng.standard_normal((side, side), np.float32), (0, 0), 0.8)
    return smooth * 2.8


def _surface(rng: np.random.Generator, colour: Array, roughness: float) -> Array:
    shaded = colour + roughness * noise(rng)[..., None]
    return np.dstack([shaded.clip(0, 255), np.full(shaded.shape[:2], 255)]).astype(np.uint8)


def _facade(rng: np.random.Generator) -> Array:
    texture = _surface(rng, rng.uniform(70, 150) + rng.uniform([-20, 0, 0], [10, 20, 60]), 5)
    y, x = np.mgrid[:_TEXELS, :_TEXELS]
    texture[(x % rng.integers(18, 30) > 11) & (y % rng.integers(24, 40) > 16), :3] = 70, 55, 45
    return texture


def _tree(rng: np.random.Generator) -> Array:
    texture = _surface(rng, rng.uniform([30, 80, 40], [60, 130, 90]), 22)
    y, x = np.mgrid[:_TEXELS, :_TEXELS]
    crown = np.hypot((x - 64) / 58, (y - 46) / 42) < 1 + 0.05 * noise(rng)
    texture[~crown, :3] = 40, 55, 70
    texture[..., 3] = 255 * (crown | (abs(x - 64) < 5) & (y > 46))
    return texture


def _car(rng: np.random.Generator) -> Array:
    texture = _surface(rng, rng.uniform(20, 220, 3), 1)
    y, x = np.mgrid[:_TEXELS, :_TEXELS]
    off_centre = abs(x - 64)
    texture[(y > 10) & (y < 48) & (off_centre < 34 + y / 3), :3] = 50, 40, 35
    texture[(y > 62) & (y < 76) & (off_centre > 42), :3] = 30, 30, 200
    texture[y > 104, :3] = 20
    texture[..., 3] = 255 * ((off_centre < 42 + y / 3) & ((y < 114) | (off_centre > 40)))
    return texture
