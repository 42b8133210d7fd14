"""Auto-context: the class maps, prior scores and active cells that a stage gets from the last."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.scores import (
    LANES,
    MAX_DEFICIT,
    blank_scores,
    highest_lane,
    to_probabilities,
)
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, load, store


def apply_auto_context(
    previous: Array | None, maps: FeatureMaps, exit_threshold: int, cells: Array | None = None
) -> tuple[Array, Array]:
    """Fill the context of `maps` from the previous stage's scores, which are used up.

    Returns the int16 scores [rows, columns, lanes] that the trees add to, and bool [rows, columns]:
    the cells that need the trees. If bool `cells` are given, all others keep their scores.
    """
    blank = blank_scores(maps.classes)
    active = np.ones(maps.grid, np.bool_) if cells is None else cells.copy()
    if previous is None:
        return _repeat(blank, *maps.grid), active
    probabilities = enlarge(to_probabilities(previous), maps.grid)
    scores = enlarge(previous, maps.grid)
    maps.fill_context(probabilities)
    _to_prior_scores(scores, probabilities, blank, exit_threshold, active.ravel())
    return scores, active


def enlarge(values: Array, grid: Grid) -> Array:
    """Interpolate [rows, columns, lanes] to a finer pyramid level's grid, unless it has that."""
    while len(values) < grid.rows:
        values = _double(values)
    return values


@kernel
def _repeat(blank: Array, rows: int, columns: int) -> Array:
    scores = np.empty((rows, columns, len(blank)), np.int16)
    for lane in range(0, len(blank), LANES):
        for start in range(0, scores.size, len(blank)):
            store(scores, start + lane, load(blank, lane, LANES))
    return scores


@inlined
def _a_quarter_towards(near: Vector, far: Vector) -> Vector:
    return near - (near >> 2) + (far >> 2)  # shifting first rules out overflow


@inlined
def _between_rows(values: Array, near: int, far: int, column: int, lane: int) -> Vector:
    nearer = load(values, (near, column, lane), LANES)
    return _a_quarter_towards(nearer, load(values, (far, column, lane), LANES))


@kernel
def _double(values: Array) -> Array:
    """Interpolate bilinearly to twice the rows and columns."""
    rows, columns, lanes = values.shape
    doubled = np.empty((2 * rows, 2 * columns, lanes), values.dtype)
    for row in range(2 * rows):
        near = row // 2
        far = min(near + 1, rows - 1) if row % 2 else max(near - 1, 0)
        for lane in range(0, lanes, LANES):
            left = centre = _between_rows(values, near, far, 0, lane)
            for column in range(columns):
                right = _between_rows(values, near, far, min(column + 1, columns - 1), lane)
                store(doubled, (row, 2 * column, lane), _a_quarter_towards(centre, left))
                store(doubled, (row, 2 * column + 1, lane), _a_quarter_towards(centre, right))
                left, centre = centre, right
    return doubled


@kernel
def _to_prior_scores(
    scores: Array, probabilities: Array, blank: Array, exit_threshold: int, active: Array
) -> None:
    """Put each cell's best score at zero, and halve the scores of the active cells.

    Whole scores would count twice whatever the new trees learn again.
    """
    lanes = scores.shape[2]
    for cell in range(len(active)):
        if not active[cell]:
            continue
        start = cell * lanes
        active[cell] = is_active = highest_lane(probabilities, start, lanes) <= exit_threshold
        peak = highest_lane(scores, start, lanes)
        for lane in range(0, lanes, LANES):
            deficit = max(load(scores, start + lane, LANES), peak - MAX_DEFICIT) - peak
            store(scores, start + lane, min(deficit >> int(is_active), load(blank, lane, LANES)))
