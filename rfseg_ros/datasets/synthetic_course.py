"""What a vehicle's camera sees of a `Course`, with exact labels. One ray is cast for each pixel."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.course import Course, Solid
from rfseg_ros.datasets.synthetic_street import HAZE, clear_sky, noise
from rfseg_ros.labels import LabelClass

CLASSES = (
    LabelClass("sky", (110, 170, 230)),
    LabelClass("road", (128, 64, 128)),
    LabelClass("verge", (160, 220, 110)),
    LabelClass("bush", (40, 120, 40)),
    LabelClass("obstacle", (250, 200, 30)),
)
SKY, ROAD, VERGE, BUSH, OBSTACLE = range(len(CLASSES))
COSTS = "sky=unknown, road=0, verge=70, bush=upright, obstacle=upright"

WIDTH, HEIGHT = 320, 240
MATRIX = np.array([[176, 0, (WIDTH - 1) / 2], [0, 176, (HEIGHT - 1) / 2], [0, 0, 1]])
_AHEAD, _ABOVE, _PITCH = 0.2, 1.0, 0.35
MOUNT = _AHEAD, 0.0, _ABOVE, 0.0, _PITCH, 0.0  # as the parameter camera_mount

_VISIBILITY = 60.0  # metres
_NEAREST = 0.01  # metres in front of the lens
_SHADOW_TEXELS, _SHADOW_MARGIN = 16, 15  # for each metre, and metres around the course


class _Paint(NamedTuple):
    label: int
    colour: Array
    roughness: float
    stripes: float = 0  # radians for each metre of height


class SyntheticCourse:
    """The same course and pose always give the same frame. Its seed sets the colours and light."""

    def __init__(self, course: Course) -> None:
        self._course, rng = course, np.random.default_rng([course.seed, 1])
        self._grain = noise(rng, 256)
        bearing, elevation = rng.uniform([0, 0.6], [2 * np.pi, 1.2])
        self._sun = np.array([np.cos(bearing), np.sin(bearing), np.tan(elevation)])
        self._sun /= np.linalg.norm(self._sun)
        self._light = rng.uniform(0.75, 1.2) * rng.uniform(0.94, 1.06, 3)
        road = rng.uniform(85, 135) + rng.uniform(-4, 4, 3)
        self._ground_colours = np.array([road, rng.uniform([40, 110, 70], [70, 150, 120])], "f4")
        self._solids = [(each, _obstacle_paint(rng)) for each in course.obstacles] + [
            (each, _Paint(BUSH, rng.uniform([25, 70, 30], [55, 110, 70]), 0.3))
            for each in course.bushes
        ]
        self._shadows = self._cast_shadows(darkness=rng.uniform(0.15, 0.4))
        pixels = np.dstack([*np.meshgrid(range(WIDTH), range(HEIGHT)), np.ones((HEIGHT, WIDTH))])
        self._optical_rays = (pixels @ np.linalg.inv(MATRIX).T).astype(np.float32)

    def frame(self, x: float, y: float, heading: float) -> tuple[Array, Array]:
        """The BGR image and the class ids that a vehicle in this pose sees."""
        ahead, up = np.array([np.cos(heading), np.sin(heading), 0]), np.array([0, 0, 1])
        forward, right = np.cos(_PITCH) * ahead - np.sin(_PITCH) * up, np.cross(ahead, up)
        axes = np.column_stack([right, np.cross(forward, right), forward])
        eye = np.add((x, y, _ABOVE), _AHEAD * ahead).astype(np.float32)
        rays = cv2.transform(self._optical_rays, axes)
        image, labels, depth = self._sky_and_ground(eye, rays)
        for solid, paint in self._solids:
            if box := _bounding_box((np.vstack(solid) - eye) @ axes):
                self._draw(solid, paint, eye, rays[box], image[box], labels[box], depth[box])
        haze = np.minimum(depth / _VISIBILITY, 1) * (labels != SKY)
        image = cv2.blendLinear(image, np.tile(HAZE, (HEIGHT, WIDTH, 1)), 1 - haze, haze)
        exposure = 1 - 0.12 * ahead @ self._sun
        return cv2.convertScaleAbs(cv2.transform(image, np.diag(exposure * self._light))), labels

    def _sky_and_ground(self, eye: Array, rays: Array) -> tuple[Array, Array, Array]:
        """Depth is along the optical axis."""
        horizon = np.count_nonzero(rays[:, 0, 2] > -1e-3)
        image, labels = np.empty_like(rays), np.full((HEIGHT, WIDTH), SKY, np.uint8)
        depth = np.full((HEIGHT, WIDTH), np.inf, np.float32)
        image[:horizon] = clear_sky(rays[:horizon, :1, 2])
        depth[horizon:] = -eye[2] / rays[horizon:, :, 2]
        x, y = (eye[axis] + rays[horizon:, :, axis] * depth[horizon:] for axis in (0, 1))
        is_verge = abs(self._course.offset(x, y)) > self._course.half_width
        labels[horizon:] = np.where(is_verge, VERGE, ROAD)
        roughness = np.where(is_verge, np.float32(0.18), np.float32(0.07))
        shade = 1 + roughness * self._sample(40 * x, 40 * y) + 0.05 * self._sample(2 * x, 2 * y)
        shade *= cv2.remap(
            self._shadows, _to_texels(x), _to_texels(y), cv2.INTER_LINEAR, borderValue=(1,)
        )
        image[horizon:] = self._ground_colours.take(is_verge, axis=0) * shade[..., None]
        return image, labels, depth

    def _draw(
        self,
        solid: Solid,
        paint: _Paint,
        eye: Array,
        rays: Array,
        image: Array,
        labels: Array,
        depth: Array,
    ) -> None:
        """A ray meets a convex solid if it has entered all its planes before it leaves one."""
        sides = np.cross(np.roll(solid.base, -1, axis=0) - solid.base, solid.top - solid.base)
        normals = np.vstack([sides / np.linalg.norm(sides, axis=1, keepdims=True), (0, 0, 1)])
        gaps = np.sum(normals * (np.vstack([solid.base, solid.top[0]]) - eye), axis=1)
        entry, exit_, face = np.zeros_like(depth), depth.copy(), np.zeros_like(labels)
        for index, (normal, gap) in enumerate(zip(normals, gaps.tolist(), strict=True)):
            slope = cv2.transform(rays, normal[None])
            with np.errstate(divide="ignore", invalid="ignore"):
                crossing = gap / slope
            is_later = (slope < 0) & (crossing > entry)
            np.copyto(entry, crossing, where=is_later)
            face[is_later] = index
            np.minimum(exit_, crossing, out=exit_, where=slope >= 0)
        x, y, z = (eye[axis] + rays[..., axis] * entry for axis in range(3))
        shade = (0.8 + 0.3 * normals @ self._sun).astype(np.float32)[face]
        shade *= 1 + paint.roughness * self._sample(25 * (x + z), 25 * (y - z))
        seen = entry < exit_
        is_stripe = np.sin(paint.stripes * z[seen]) < 0
        image[seen] = np.where(is_stripe[:, None], 235, paint.colour) * shade[seen, None]
        labels[seen], depth[seen] = paint.label, entry[seen]

    def _sample(self, u: Array, v: Array) -> Array:
        return cv2.remap(self._grain, u, v, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)

    def _cast_shadows(self, darkness: float) -> Array:
        """The ground's brightness, from above."""
        size = _to_texels(np.array([0, self._course.length]) + _SHADOW_MARGIN).astype(int)
        shadows = np.ones(size, np.float32)
        for solid, _ in self._solids:
            corners = np.vstack(solid)
            on_ground = corners[:, :2] - corners[:, 2:] * self._sun[:2] / self._sun[2]
            outline = cv2.convexHull(_to_texels(on_ground).round().astype(np.int32))
            cv2.fillConvexPoly(shadows, outline, (1 - darkness,))
        return cv2.blur(shadows, (3, 3))


def examples(seeds: Iterable[int]) -> Iterator[tuple[Array, Array]]:
    """A frame of each course with its labels, from a little before one of its obstacles."""
    for seed in seeds:
        course, rng = Course(seed), np.random.default_rng([seed, 2])
        obstacle = course.obstacles[rng.integers(len(course.obstacles))]
        x, y, heading = course.pose(obstacle.base[0, 0] - rng.uniform(1.8, 3.0), rng.uniform(-2, 2))
        yield SyntheticCourse(course).frame(x, y, heading + rng.uniform(-0.5, 0.5))


def _obstacle_paint(rng: np.random.Generator) -> _Paint:
    """Of any hue, from pale to vivid."""
    hsv = rng.uniform([0, 0.35, 110], [360, 0.95, 240]).astype(np.float32)
    colour = cv2.cvtColor(hsv[None, None], cv2.COLOR_HSV2BGR)[0, 0]
    stripes = rng.uniform(12, 25) if rng.random() < 0.3 else 0
    return _Paint(OBSTACLE, colour, rng.uniform(0.01, 0.06), stripes)


def _to_texels(metres: Array) -> Array:
    return (metres + _SHADOW_MARGIN) * _SHADOW_TEXELS


def _bounding_box(corners: Array) -> tuple[slice, slice] | None:
    """The rows and columns that a solid may cover, from its corners in the optical frame."""
    is_ahead = corners[:, 2] > _NEAREST
    if not is_ahead.any():
        return None
    # Where a solid reaches behind the camera, it is cut off just in front of the lens.
    ahead, behind = corners[is_ahead, None], corners[None, ~is_ahead]
    cuts = ahead + (behind - ahead) * (ahead[..., 2:] - _NEAREST) / (ahead - behind)[..., 2:]
    points = np.vstack([corners[is_ahead], cuts.reshape(-1, 3)])
    pixels = ((points / points[:, 2:]) @ MATRIX.T)[:, :2]
    bounds = np.ceil([pixels.min(axis=0), pixels.max(axis=0)]).clip(0, (WIDTH, HEIGHT))
    (left, top), (right, bottom) = bounds.astype(int)
    return (slice(top, bottom), slice(left, right)) if left < right and top < bottom else None
