"""A trained model."""

from dataclasses import dataclass, field

import numpy as np

from rfseg_ros.arrays import Array, check_array
from rfseg_ros.costs import Costs, match_costs
from rfseg_ros.errors import InputError
from rfseg_ros.forests.limits import check_can_be_halved
from rfseg_ros.forests.protocol import Forest
from rfseg_ros.grid.familiarity import Familiarity
from rfseg_ros.grid.framing import MAX_GRID_SIDE, Framing
from rfseg_ros.grid.low_texture import LowTexture
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass, check_classes
from rfseg_ros.settings import SCALES, VIEWS

FINGERPRINT_BYTES = 32
UNCALIBRATED = np.arange(256, dtype=np.uint8)[None]


@dataclass(frozen=True, eq=False)
class Model:
    """Classes, the grid that frames are resampled to, and the forest that labels them."""

    classes: tuple[LabelClass, ...]
    grid: Grid
    forest: Forest
    notes: str = ""  # such as the source and terms of the training data
    calibration: Array = field(default_factory=lambda: UNCALIBRATED)
    """uint8 [stages, 256]: for each stage, the chance of being right at each raw confidence."""
    in_colour: bool = True  # otherwise its training images were grey
    low_texture: LowTexture = field(default_factory=LowTexture)
    fingerprints: Array | None = None
    """uint8 [images, 32]: a perceptual hash of each training image, if they are known."""
    costs: Costs = field(default_factory=dict)
    """The ground mapper's, unless its user gives others."""
    familiarity: Familiarity | None = None
    framing: Framing = field(default_factory=Framing)
    view: str = "forward"  # as it was trained

    def __post_init__(self) -> None:
        check_classes(self.classes)
        if not all(type(side) is int and 1 <= side <= MAX_GRID_SIDE for side in self.grid):
            raise InputError(f"a grid needs 1 to {MAX_GRID_SIDE} cells a side, not {self.grid}")
        if not isinstance(self.notes, str) or type(self.in_colour) is not bool:
            raise InputError("a model's notes must be text, and in_colour true or false")
        rows = max(self.calibration.size // 256, 1)
        check_array("calibration", self.calibration, "uint8", (rows, 256))
        if self.fingerprints is not None:
            shape = self.fingerprints.size // FINGERPRINT_BYTES, FINGERPRINT_BYTES
            check_array("fingerprints", self.fingerprints, "uint8", shape)
        if match_costs(self.costs, [each.name for each in self.classes]) != self.costs:
            raise InputError("a model's costs must spell its classes' names as they are")
        if self.familiarity:
            check_can_be_halved(self.grid)
        keeps_proportions, scale = self.framing
        if type(keeps_proportions) is not bool or self.view not in VIEWS:
            raise InputError(f"keeps_proportions must be true or false, and view one of {VIEWS}")
        if type(scale) is not float or not (scale == 0 or SCALES[0] <= scale <= SCALES[1]):
            raise InputError(f"a scale must be 0, or from {SCALES[0]} to {SCALES[1]}: {scale!r}")
        if scale and not self.forest.is_local:
            raise InputError("a model with a fixed scale needs local stages")
        for grid in {self.grid, self.framing.largest_grid(self.grid)}:
            self.forest.check(grid, len(self.classes))

    @property
    def is_realtime(self) -> bool:
        return self.forest.is_realtime

    @property
    def refinements(self) -> int:
        return self.forest.refinements

    @property
    def printable_notes(self) -> str:
        """Without control characters, which a terminal would obey."""
        return "".join(each if each.isprintable() else " " for each in self.notes)

    def calibration_of(self, number: int) -> Array:
        """Of the stage with this number, from 1. The last table also serves all later stages."""
        return self.calibration[min(number, len(self.calibration)) - 1]
