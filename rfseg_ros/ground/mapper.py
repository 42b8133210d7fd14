"""The ground mapper. docs/design.md describes its steps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rfseg_ros.arrays import Array, check_array
from rfseg_ros.costs import check_some_is_free, match_costs, parse_costs
from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import Model
from rfseg_ros.ground.cost_grid import CostGrid
from rfseg_ros.ground.fusion import CostMemory
from rfseg_ros.ground.ground_plane import LOWEST_CAMERA, GroundPlane
from rfseg_ros.ground.intrinsics import Intrinsics
from rfseg_ros.ground.poses import camera_mount
from rfseg_ros.ground.rays import RayCaster
from rfseg_ros.settings import GroundSettings


class GroundMapper:
    """Fuses one camera's masks into a cost grid around the robot. Keywords are `GroundSettings`."""

    _seconds: float  # of the last frame
    _plane: GroundPlane

    def __init__(
        self,
        model: Model,
        *,
        names: Sequence[str] = (),
        ignored: Array | None = None,
        **settings: Any,
    ) -> None:
        """`names` are the masks' classes, if not the model's. `ignored` is as for a segmenter."""
        self.settings = chosen = GroundSettings.of(settings)
        self.names = list(names) or [each.name for each in model.classes]
        known = [*(each.name for each in model.classes), *names]
        self.costs = costs = {**model.costs, **match_costs(parse_costs(chosen.costs), known)}
        check_some_is_free(costs, self.names)
        self._rays = RayCaster(self.names, costs, chosen.side, chosen.resolution, ignored)
        self._memory = CostMemory(chosen.side, chosen.memory)
        self.reset()

    def update(
        self,
        mask: Array,
        confidence: Array,
        intrinsics: Intrinsics,
        mount: Array,
        pose: Array | None = None,
        seconds: float = 0.0,
    ) -> CostGrid:
        """`mount` is the optical frame's pose on the robot, and `pose` the robot's at this time.

        Without a `pose`, the grid is that of this frame alone, in the robot's own frame.
        """
        for name, image in ("the mask", mask), ("the confidence", confidence):
            check_array(name, image, "uint8", (intrinsics.height, intrinsics.width))
        if pose is None or seconds < self._seconds:
            self.reset()
        elapsed, self._seconds = seconds - self._seconds, -math.inf if pose is None else seconds
        robot, resolution = np.eye(4) if pose is None else pose, self.settings.resolution

        x, y = (round(each / resolution) - self.settings.side // 2 for each in robot[:2, 3])
        levelled, ground_height = self._plane.level(mount, robot)
        origin = x * resolution, y * resolution, ground_height
        camera: Array = levelled @ mount
        camera[:3, 3] -= np.array(origin)
        if not camera[2, 3] >= LOWEST_CAMERA:
            raise InputError(
                f"the camera is {camera[2, 3]:.2f} m above the ground;"
                " check its mount and ground_plane"
            )

        seen = self._rays.cast(mask, confidence, intrinsics, camera)
        return CostGrid(self._memory.fuse(seen, (x, y), elapsed), origin, resolution, robot, seen)

    def reset(self) -> None:
        """Forget all that it has seen."""
        self._seconds, self._plane = -math.inf, GroundPlane(self.settings.ground_plane)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame waits for it."""
        pixel, mount = np.zeros((1, 1), np.uint8), camera_mount(0, 0, 1, 0, 0, 0)
        self.update(pixel, pixel, Intrinsics.of(1, 1, np.eye(3)), mount).scan()
