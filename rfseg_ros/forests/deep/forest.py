"""A forest of deep trees over box features, as both papers have it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rfseg_ros.arrays import Array, check_array, round_up
from rfseg_ros.errors import InputError
from rfseg_ros.forests.deep.box_features import (
    DIAGONAL,
    OPERATIONS,
    WINDOWS,
)
from rfseg_ros.forests.deep.channels import FIRST_CLASS
from rfseg_ros.forests.limits import check_memory
from rfseg_ros.forests.protocol import StageEntry, StageSummary
from rfseg_ros.grid.scores import LANES
from rfseg_ros.grid.working_image import Grid

MAX_LEVELS = 256
_NODE_BYTES = 200  # while its test is laid out
GAUSSIAN = WEIGHT, MEAN_X, MEAN_Y, DEVIATION_X, DEVIATION_Y = range(5)


@dataclass(frozen=True, eq=False)
class DeepForest:
    """Kernels trust whatever passes these checks.

    Nodes are numbered level by level across all trees, roots first. So the children of the split
    number s are the nodes `trees + 2 s` and, where its feature exceeds the threshold, the next.
    """

    method: ClassVar[str]
    is_realtime: ClassVar[bool]
    is_local: ClassVar[bool] = False

    lab: bool  # CIELab rather than RGB
    is_split: Array  # bool [nodes]
    operations: Array  # these three are `Features` [splits]
    channels: Array
    boxes: Array
    thresholds: Array  # int16 [splits]
    distributions: Array  # uint8 [nodes, classes], in 255ths
    gaussians: Array  # uint8 [leaves, 0 to 2 sides, GAUSSIAN, classes], in 256ths of the image

    def __post_init__(self) -> None:
        if self.distributions.ndim != 2 or self.gaussians.ndim != 4 or type(self.lab) is not bool:
            raise InputError("a deep forest's distributions, gaussians or colours are malformed")
        (nodes, classes), splits = self.distributions.shape, int(np.count_nonzero(self.is_split))
        for name, dtype, shape in [
            ("is_split", "bool", (nodes,)),
            ("operations", "uint8", (splits,)),
            ("channels", "uint16", (splits, 2)),
            ("boxes", "int8", (splits, 2, 4)),
            ("thresholds", "int16", (splits,)),
            ("distributions", "uint8", (nodes, classes)),
            ("gaussians", "uint8", (nodes - splits, min(self.gaussians.shape[1], 2), 5, classes)),
        ]:
            check_array(name, getattr(self, name), dtype, shape)
        if self.trees < 1 or self._level_ends[-1] != nodes:
            raise InputError(f"the nodes do not form trees of at most {MAX_LEVELS} levels")
        self._check_features()

    def _check_features(self) -> None:
        window = WINDOWS[self.method]
        class_maps = range(FIRST_CLASS, FIRST_CLASS + self.class_maps)
        at_roots = self.channels[: np.count_nonzero(self.is_split[: self.trees])]
        if (
            not np.isin(self.channels, [*window.channels, *class_maps]).all()
            or (at_roots >= FIRST_CLASS).any()
        ):
            raise InputError("a box reads a channel that does not exist on its level")
        if not np.isin(self.operations, OPERATIONS).all():
            raise InputError("a test has an unknown operation")
        corners, sizes = self.boxes[..., :2].astype(int), self.boxes[..., 2:].astype(int)
        reach = np.array([window.rows, window.columns])
        if (sizes < 1).any() or (corners < -reach).any() or (corners + sizes > reach + 1).any():
            raise InputError("a box is empty or leaves the window")
        if (sizes.prod(axis=2) * 255 > np.iinfo(window.dtype).max).any():
            raise InputError("a box is too large for its integral image")
        opposite = (corners[:, 0] + sizes[:, 0] == corners[:, 1]) & (sizes[:, 0] == sizes[:, 1])
        opposite &= self.channels[:, :1] == self.channels[:, 1:]
        if not opposite[self.operations == DIAGONAL].all():
            raise InputError("a diagonal test's boxes are not opposite quadrants")

    @cached_property
    def trees(self) -> int:
        return len(self.is_split) - 2 * len(self.thresholds)

    @cached_property
    def _level_ends(self) -> list[int]:
        ends, splits_before = [self.trees], np.cumsum([0, *self.is_split])
        while (
            len(ends) <= MAX_LEVELS and (end := self.trees + 2 * splits_before[ends[-1]]) > ends[-1]
        ):
            ends.append(int(end))
        return ends

    @property
    def levels(self) -> int:
        """The most tests on the way to a leaf, and at least 1."""
        return max(len(self._level_ends) - 1, 1)

    @property
    def class_maps(self) -> int:
        """How many class maps its tests may read: all classes', or none."""
        return 0

    def check(self, grid: Grid, classes: int) -> None:
        if self.distributions.shape[1] != classes:
            raise InputError(f"the forest's nodes do not hold {classes} classes")
        window, lanes = WINDOWS[self.method], round_up(classes, LANES)
        width, height = grid.at_level(window.pyramid_level).working_size
        padded = (height + 2 * window.rows) * (width + 2 * window.columns)
        check_memory(
            len(self.is_split) * (_NODE_BYTES + lanes)
            + self.gaussians.size // classes * lanes
            + padded * (FIRST_CLASS + self.class_maps) * 4
            + width * height * (4 * self.trees + 3 * lanes)
        )

    def describe(self, grid: Grid) -> list[StageSummary]:
        trees, levels, nodes = self.trees, self.levels, len(self.is_split)
        text = f"{self.method} forest: {trees} trees of up to {levels} levels, {nodes} nodes"
        return [StageSummary(text, {"trees": trees, "levels": levels, "nodes": nodes})]

    def to_arrays(self) -> tuple[list[StageEntry], dict[str, Array]]:
        return [{"method": self.method, "lab": self.lab}], {
            "stage0_is_split": self.is_split,
            "stage0_operations": self.operations,
            "stage0_channels": self.channels,
            "stage0_boxes": self.boxes,
            "stage0_thresholds": self.thresholds,
            "stage0_distributions": self.distributions,
            "stage0_gaussians": self.gaussians,
        }

    @classmethod
    def from_arrays(cls, entries: Sequence[StageEntry], arrays: Mapping[str, Array]) -> Any:
        if len(entries) > 1:
            raise InputError("a deep forest must be a model's only stage")
        return cls(
            lab=entries[0]["lab"],
            is_split=arrays["stage0_is_split"],
            operations=arrays["stage0_operations"],
            channels=arrays["stage0_channels"],
            boxes=arrays["stage0_boxes"],
            thresholds=arrays["stage0_thresholds"],
            distributions=arrays["stage0_distributions"],
            gaussians=arrays["stage0_gaussians"],
        )
