"""How far each block may rely on the last frame's scores, and which cells go through the trees."""

from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.motion import BLOCK, Motion
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import splat, store
from rfseg_ros.settings import SegmenterSettings

WHOLE = 16  # weights are in sixteenths
_MOVING = 15  # the coarse stage has the rest, so that no mistake lasts for ever
_LEAST_TO_WAIT = 12  # a block of less weight has all of its rows classified
_LEAST_MATCHED = 0.65  # of the blocks; with fewer, the frame is a cut to another scene
_LEAST_MOVING = 0.25  # of the blocks
_COARSE_BLOCK = BLOCK // 2


class Plan(NamedTuple):
    """For one frame."""

    weights: Array  # int16, for each block: of the last frame's scores, against the coarse stage's
    coarse_cells: Array  # bool [rows, columns]: where the coarse stage runs,
    cells: Array  # and where the later ones may
    matched_share: float
    is_moving: bool  # enough of the blocks mix old and new scores, which makes them surer


class Schedule:
    def __init__(self, grid: Grid, blocks: tuple[int, ...]) -> None:
        self._grid, self._frames = grid, 0
        self._usual_errors = np.zeros(blocks, np.float32)

    def forget(self) -> None:
        self._frames, self._usual_errors[:] = 0, 0

    def plan(self, motion: Motion, settings: SegmenterSettings) -> Plan | None:
        """None if the frame is to be labelled afresh: after a cut, or to refresh a still scene."""
        self._frames += 1
        limit = float(settings.max_intensity_change)
        is_due = self._frames % settings.refresh_period == 0
        weights, matched, moving = _weigh(
            motion.errors, motion.is_still, self._usual_errors, limit, is_due
        )
        if matched < _LEAST_MATCHED:
            self.forget()
            return None
        is_moving = moving > _LEAST_MOVING
        if is_due and not is_moving:
            return None
        cells = _choose_cells(weights, self._frames, *self._grid)
        return Plan(weights, *cells, matched, is_moving)


@inlined
def _falling(error: float, start: float, end: float) -> float:
    """1 up to `start`, and 0 from `end` on."""
    return max(1 - max(error - start, 0) / (end - start + 1e-6), 0)


@kernel
def _weigh(
    errors: Array, is_still: Array, usual: Array, limit: float, is_due: bool
) -> tuple[Array, float, float]:
    """Foliage always matches worse than a road, so what shows a new object is a rise in error.

    Such a rise also counts against the blocks around it, which may hold the object's edge.
    A still block keeps its scores whole. As grey levels miss slow changes and those of colour, it
    starts afresh when that `is_due`. Also returns the shares of matched and of moving blocks.
    """
    rows, columns = errors.shape
    steadiness = np.ones((rows + 2, columns + 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            error, before = errors[row, column], usual[row, column]
            expected = 1 + 1.5 * before
            steadiness[row + 1, column + 1] = _falling(error, expected, 1.3 * expected)
            usual[row, column] = (before + min(error, 2 * before + 2)) / 2
    weights, matched, moving = np.empty(errors.shape, np.int16), 0.0, 0
    for row in range(rows):
        for column in range(columns):
            trust = _falling(errors[row, column], limit, 2 * limit)
            matched += trust
            for down in range(3):
                for right in range(3):
                    trust = min(trust, steadiness[row + down, column + right])
            if is_still[row, column] and trust == 1:
                weights[row, column] = 0 if is_due else WHOLE
            else:
                weights[row, column] = int(_MOVING * trust + 0.5)
                moving += 1
    return weights, matched / errors.size, moving / errors.size


@kernel
def _choose_cells(weights: Array, frame: int, rows: int, columns: int) -> tuple[Array, Array]:
    """Even and odd rows take turns. The coarse stage also goes on in still blocks."""
    coarse = np.empty((rows // 2 + 1, columns // 2), np.uint8)  # a vector may overshoot a row
    normal = np.empty((rows + 1, columns), np.uint8)
    for row in range(rows):
        in_turn = (row + frame) % 2 == 0
        for block in range(np.uint32((columns + BLOCK - 1) // BLOCK)):
            weight = weights[np.uint32(row // BLOCK), block]
            is_chosen = weight < (WHOLE if in_turn else _LEAST_TO_WAIT)
            store(normal, (row, block * BLOCK), splat(np.uint8(is_chosen), BLOCK))
    for row in range(rows // 2):
        in_turn = (row + frame) % 2 == 0
        for block in range(np.uint32((columns + BLOCK - 1) // BLOCK)):
            is_chosen = in_turn | (weights[np.uint32(2 * row // BLOCK), block] < _LEAST_TO_WAIT)
            store(coarse, (row, block * _COARSE_BLOCK), splat(np.uint8(is_chosen), _COARSE_BLOCK))
    return coarse[:-1].view(np.bool_), normal[:-1].view(np.bool_)
