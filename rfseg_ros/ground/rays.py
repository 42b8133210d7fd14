"""What one mask says of each cell of the ground.

An upright thing's image falls on the ground along a ray from the point below the camera. So along
each such ray, a run of upright pixels begins where the thing stands, and the rest of it is hidden.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.costs import LETHAL, UNKNOWN, UPRIGHT, Costs
from rfseg_ros.ground.intrinsics import Intrinsics, project_line
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.labels import UNLABELED

# A cell keeps the highest of its samples' kinds. That of flat ground is one more than its cost.
NOT_SEEN, UNCLEAR, HIDDEN, BLOCKED = 0, LETHAL + 1, LETHAL + 2, LETHAL + 3
STEP = 0.7  # cells between samples, so that none is missed
_FEWEST_RAYS = 720  # to meet thin poles
_GRAZE = 6  # pixels
_FOOT_DEPTH, _COARSEST_PIXEL = 0.3, 0.5  # metres, and at least two cells each


class Observation(NamedTuple):
    cells: Array  # uint32 [side, side] of kind << 16 | confidence << 8 | class id; rows run along y
    camera: Array  # float32 x, y and height, in cells from the grid's corner
    reach: float  # metres from the camera to where the mask no longer resolves the ground

    @property
    def kinds(self) -> Array:
        return self.cells >> 16

    @property
    def confidences(self) -> Array:
        return (self.cells >> 8).astype(np.uint8)

    @property
    def labels(self) -> Array:
        return self.cells.astype(np.uint8)


class RayCaster:
    def __init__(
        self,
        names: Sequence[str],
        costs: Costs,
        side: int,
        resolution: float,
        ignored: Array | None,
    ) -> None:
        """The set part of the bool image `ignored` counts as out of view."""
        self._side, self._resolution = side, resolution
        self._ignored = np.ascontiguousarray([[False]] if ignored is None else ignored)
        self._kinds = np.full(256, UNCLEAR, np.uint8)
        named = {UPRIGHT: HIDDEN, UNKNOWN: UNCLEAR, LETHAL: BLOCKED}
        for id_, name in enumerate(names):
            cost = costs.get(name, UPRIGHT)
            self._kinds[id_] = named.get(cost) or int(cost) + 1
        rays = max(round(np.pi * side / STEP), _FEWEST_RAYS)
        bearings = np.arange(rays) * 2 * np.pi / rays
        self._steps = np.float32(STEP) * np.column_stack(
            [np.cos(bearings), np.sin(bearings)]
        ).astype(np.float32)

    def cast(
        self, mask: Array, confidence: Array, intrinsics: Intrinsics, camera: Array
    ) -> Observation:
        """`camera` is the optical frame's pose, in metres from the grid's corner on the ground."""
        position = (camera[:3, 3] / self._resolution).astype(np.float32)
        cells = np.zeros((self._side, self._side), np.uint32)
        foot_depth, coarsest = (
            max(each / self._resolution, 2) for each in (_FOOT_DEPTH, _COARSEST_PIXEL)
        )
        samples = _cast(
            (mask, confidence, self._ignored),
            self._kinds,
            (intrinsics.values, intrinsics.is_fisheye),
            (camera[:3, :3].astype(np.float32), position),
            self._steps,
            (round(foot_depth / STEP), (STEP / coarsest) ** 2),
            cells,
        )
        return Observation(cells, position, samples * STEP * self._resolution)


@kernel
def _cast(
    images: tuple[Array, Array, Array],
    kinds: Array,
    intrinsics: tuple[Array, bool],
    pose: tuple[Array, Array],
    steps: Array,
    limits: tuple[int, float],
    cells: Array,
) -> int:
    """Returns how many samples of every ray are resolved."""
    (mask, confidence, ignored), (axes, position), (foot_samples, least_motion) = (
        images,
        pose,
        limits,
    )
    (height, width), side = mask.shape, np.float32(len(cells))
    samples = resolved = int(len(cells) / 2 / STEP)
    us, vs = np.empty(samples + 1, np.float32), np.empty(samples + 1, np.float32)
    below, step = -position[2] * axes[2], np.empty(3, np.float32)
    half, right, bottom = np.float32(0.5), np.float32(width), np.float32(height)
    for ray in range(len(steps)):
        dx, dy = steps[ray, 0], steps[ray, 1]
        for axis in range(3):
            step[axis] = dx * axes[0, axis] + dy * axes[1, axis]
        project_line(intrinsics[0], intrinsics[1], below, step, us, vs)
        previous, upright_run = -1, 0
        for n in range(samples):
            u, v = us[n] + half, vs[n] + half
            if not (u >= 0 and u < right and v >= 0 and v < bottom):
                continue
            du, dv = us[n + 1] - us[n], vs[n + 1] - vs[n]
            if du * du + dv * dv < least_motion:
                resolved = min(resolved, n)
                break
            row, column = np.uint32(v), np.uint32(u)
            label = mask[row, column]
            if label != previous:
                label = _unless_alone(mask, np.int64(row), np.int64(column))
            kind, previous = kinds[label], label
            upright_run = upright_run + 1 if kind == HIDDEN else 0
            if upright_run == 1 and _grazes(mask, kinds, u, v, du, dv):
                upright_run += foot_samples
            if 0 < upright_run <= foot_samples:
                kind = np.uint8(BLOCKED)
            if (
                label == UNLABELED
                and ignored[row * len(ignored) // height, column * ignored.shape[1] // width]
            ):
                continue
            x, y = position[0] + np.float32(n) * dx, position[1] + np.float32(n) * dy
            if x >= 0 and x < side and y >= 0 and y < side:
                code = np.uint32(kind << 16 | confidence[row, column] << 8 | label)
                at = np.uint32(y), np.uint32(x)
                cells[at] = max(cells[at], code)
    return resolved


@inlined
def _grazes(mask: Array, kinds: Array, u: Any, v: Any, du: Any, dv: Any) -> bool:
    """Whether a ray has been running along an upright thing's side, so that this is no foot."""
    scale, beside = _GRAZE / np.sqrt(du * du + dv * dv), 0
    for back in 1, 2:
        row, column = int(v - back * scale * dv), int(u - back * scale * du)
        if 0 < row < len(mask) - 1 and 0 < column < mask.shape[1] - 1:
            is_near = False
            for y in range(row - 1, row + 2):
                for x in range(column - 1, column + 2):
                    is_near |= kinds[mask[y, x]] == HIDDEN
            beside += is_near
    return beside == 2


@inlined
def _unless_alone(mask: Array, row: Any, column: Any) -> Any:
    """A pixel's class, or a neighbour's if none of the eight shares it."""
    label = other = mask[row, column]
    alike = 0
    for y in range(max(row - 1, 0), min(row + 2, len(mask))):
        for x in range(max(column - 1, 0), min(column + 2, mask.shape[1])):
            if mask[y, x] == label:
                alike += 1
            else:
                other = mask[y, x]
    return label if alike > 1 else other
