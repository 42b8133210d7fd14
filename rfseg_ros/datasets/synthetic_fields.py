"""Made-up countryside from above, with exact labels. A pixel stands for about 10 cm."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.labels import LabelClass

CLASSES = (
    LabelClass("land", (190, 220, 130)),
    LabelClass("road", (128, 64, 128)),
    LabelClass("tree", (40, 120, 40)),
    LabelClass("building", (200, 90, 60)),
    LabelClass("water", (60, 110, 200)),
)
LAND, ROAD, TREE, BUILDING, WATER = range(len(CLASSES))
COSTS = "land=0, road=100, tree=100, building=100, water=100"

_GRASS, _SOIL = (60, 150, 105), (95, 140, 165)
_ROOFS = (70, 85, 175), (185, 185, 190), (120, 90, 80)
_SHADOW = 7  # pixels


def countryside(seed: int, side: int) -> tuple[Array, Array]:
    """A square BGR image and its class ids. The seed also sets the sun's direction."""
    rng = np.random.default_rng(seed)
    blotches = partial(_blotches, rng, side)
    dryness = (0.4 + 0.5 * blotches(150)).clip(0, 1)[..., None]
    image = np.array(_GRASS, np.float32) + dryness * np.subtract(_SOIL, _GRASS, dtype=np.float32)
    labels, roughness = np.full((side, side), LAND, np.uint8), 0.04 * blotches(2)
    image *= 1 + roughness[..., None]

    def paint(where: Array, label: int, colour: Array | tuple[int, ...], shade: Array) -> None:
        image[where], labels[where] = np.multiply(colour, 1 + shade[where, None]), label

    paint(blotches(220) > 1.3, WATER, (110, 80, 45), roughness / 2)
    paint(_drawn(side, partial(_draw_roads, rng)), ROAD, (105, 100, 100), roughness)
    sun = np.rint(_SHADOW * np.cos(rng.uniform(0, 2 * np.pi) + np.array([0, np.pi / 2])))
    upright = [(_drawn(side, partial(_draw_houses, rng)), BUILDING, each) for each in _ROOFS]
    upright.append((_drawn(side, partial(_draw_trees, rng)), TREE, (35, 85, 45)))
    for where, label, colour in upright:
        where &= labels == LAND
        image[np.roll(where, sun.astype(int), axis=(0, 1))] *= 0.6
        paint(where, label, colour, 0.25 * blotches(4) if label == TREE else roughness / 2)
    return cv2.convertScaleAbs(image * rng.uniform(0.85, 1.15)), labels


def _blotches(rng: np.random.Generator, side: int, size: int) -> Array:
    """Smooth noise with a deviation of about 1, which changes over `size` pixels."""
    coarse = rng.standard_normal((side // size + 2,) * 2, np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _drawn(side: int, draw: Callable[[Array], None]) -> Array:
    draw(image := np.zeros((side, side), np.uint8))
    return image.view(np.bool_)


def _draw_roads(rng: np.random.Generator, image: Array) -> None:
    side = len(image)
    along = np.linspace(-side, side, 100)
    for _ in range(1 + side // 500):
        bend = 60 * np.sin(along / rng.uniform(150, 400))
        line = (along + 1j * bend) * np.exp(1j * rng.uniform(0, np.pi))
        points = np.column_stack([line.real, line.imag]) + rng.uniform(0, side, 2)
        cv2.polylines(image, [points.astype(np.int32)], False, (1,), int(rng.integers(25, 45)))


def _draw_houses(rng: np.random.Generator, image: Array) -> None:
    for centre in rng.uniform(0, len(image), (1 + image.size // 250_000, 2)).tolist():
        corners = cv2.boxPoints((centre, rng.uniform(50, 120, 2).tolist(), rng.uniform(0, 180)))
        cv2.fillConvexPoly(image, corners.astype(np.int32), (1,))


def _draw_trees(rng: np.random.Generator, image: Array) -> None:
    for centre in rng.uniform(0, len(image), (1 + image.size // 50_000, 2)):
        for x, y in rng.normal(centre, 30, (rng.integers(1, 7), 2)).astype(int).tolist():
            cv2.circle(image, (x, y), int(rng.integers(14, 32)), (1,), cv2.FILLED)
