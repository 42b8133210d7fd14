"""A trained model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests import footprint
from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.low_texture import LowTexture
from rfseg_ros.forests.planes import IMAGE_PLANES
from rfseg_ros.forests.working_image import COARSE, Grid
from rfseg_ros.kernels.arrays import Array, check_array
from rfseg_ros.settings import MAX_STAGES

UNLABELED = 255
MAX_GRID_SIDE = 512
UNCALIBRATED = np.arange(256, dtype=np.uint8)[None]


class LabelClass(NamedTuple):
    """A class's id is its place in the list of classes."""

    name: str
    colour: tuple[int, int, int]  # red, green, blue


def names_by_id(classes: Sequence[LabelClass]) -> dict[int, str]:
    """Nav2's layer gives no cost to an id that it has no name for, so 255 is listed too."""
    return {**dict(enumerate(each.name for each in classes)), UNLABELED: "unlabeled"}


def check_classes(classes: tuple[LabelClass, ...]) -> None:
    if not 2 <= len(classes) <= UNLABELED:
        raise InputError(f"there must be 2 to {UNLABELED} classes, not {len(classes)}")
    for name, colour in classes:
        if not (isinstance(name, str) and name and name.isprintable()):
            raise InputError(f"a class name must be printable text, not {name!r}")
        if len(colour) != 3 or not all(type(part) is int and 0 <= part <= 255 for part in colour):
            raise InputError(f"the colour of {name!r} must be three numbers from 0 to 255")
    if len({name for name, _ in classes}) < len(classes):
        raise InputError("two classes have the same name")


@dataclass(frozen=True, eq=False)
class Model:
    """Classes, the grid that frames are resampled to, and a ladder of stages or one deep forest."""

    classes: tuple[LabelClass, ...]
    grid: Grid
    forest: tuple[Stage, ...] | DeepForest
    notes: str = ""  # such as the source and terms of the training data
    calibration: Array = field(default_factory=lambda: UNCALIBRATED)
    """uint8 [maps, 256]: for each map in turn, the chance of being right at each raw confidence."""
    in_colour: bool = True  # otherwise its training images were grey
    low_texture: LowTexture = field(default_factory=LowTexture)

    def __post_init__(self) -> None:
        check_classes(self.classes)
        if not all(type(side) is int and 1 <= side <= MAX_GRID_SIDE for side in self.grid):
            raise InputError(f"a grid needs 1 to {MAX_GRID_SIDE} cells a side, not {self.grid}")
        if not isinstance(self.notes, str) or type(self.in_colour) is not bool:
            raise InputError("a model's notes must be text, and in_colour true or false")
        rows = max(self.calibration.size // 256, 1)
        check_array("calibration", self.calibration, "uint8", (rows, 256))
        if not isinstance(self.forest, DeepForest):
            self._check_ladder()
        elif self.forest.distributions.shape[1] != len(self.classes):
            raise InputError(f"the forest's nodes do not hold {len(self.classes)} classes")
        else:
            footprint.check_deep_forest(self.grid, self.forest)
        if self._is_halved and any(side % 2 for side in self.grid):
            raise InputError(f"this forest needs a grid of even sides, not {self.grid}")

    @property
    def _is_halved(self) -> bool:
        return self.method == "quadtree" or any(stage.zoom == COARSE for stage in self.stages)

    @property
    def method(self) -> str:
        return self.forest.method if isinstance(self.forest, DeepForest) else "boosted"

    @property
    def stages(self) -> tuple[Stage, ...]:
        """A boosted model's; the others have none."""
        return () if isinstance(self.forest, DeepForest) else self.forest

    @property
    def is_realtime(self) -> bool:
        return self.method != "context"

    @property
    def refinements(self) -> int:
        """How many maps the anytime segmenter makes of a frame; 0 if it cannot run this model."""
        if isinstance(self.forest, DeepForest):
            return self.forest.levels if self.method == "context" else 0
        return len(self.forest)

    @property
    def printable_notes(self) -> str:
        """Without control characters, which a terminal would obey."""
        return "".join(each if each.isprintable() else " " for each in self.notes)

    def calibration_of(self, number: int) -> Array:
        """Of the map with this number, from 1. The last table also serves all later maps."""
        return self.calibration[min(number, len(self.calibration)) - 1]

    def _check_ladder(self) -> None:
        if not 1 <= len(self.stages) <= MAX_STAGES:
            raise InputError(f"a model needs 1 to {MAX_STAGES} stages, not {len(self.stages)}")
        zooms = [stage.zoom for stage in self.stages]
        if zooms != sorted(zooms):
            raise InputError("a stage is coarser than the one before it")
        if self.stages[0].probes[..., 0].max() >= IMAGE_PLANES:
            raise InputError("the first stage reads class maps, but no stage makes them")
        if any(stage.leaves.shape[2] != len(self.classes) for stage in self.stages):
            raise InputError(f"a stage's leaves do not hold {len(self.classes)} classes")
        sizes = [(stage.zoom, len(stage.leaves)) for stage in self.stages]
        footprint.check_ladder(self.grid, len(self.classes), sizes)
