"""What a stage inherits from the one before it: class maps, scores, and the cells in doubt."""

import numpy as np

from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.scores import (
    LANES,
    MAX_DEFICIT,
    blank_scores,
    highest_lane,
    to_probabilities,
)
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, load, store


def inherit(previous: Array | None, planes: Planes, certainty: int) -> tuple[Array, Array]:
    """Fill the context of `planes` from the previous stage's scores, which are used up.

    Returns the int16 scores [rows, columns, lanes] that the trees add to, and bool [rows, columns]:
    the cells that need the trees.
    """
    blank = blank_scores(planes.classes)
    if previous is None:
        return np.tile(blank, (*planes.grid, 1)), np.ones(planes.grid, np.bool_)
    scores, probabilities = previous, to_probabilities(previous)
    while len(scores) < planes.grid.rows:
        scores, probabilities = _double(scores), _double(probabilities)
    planes.fill_context(probabilities)
    return scores, _carry_over(scores, probabilities, blank, certainty)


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
def _carry_over(scores: Array, probabilities: Array, blank: Array, certainty: int) -> Array:
    """Put each cell's best score at zero, and halve the scores of the cells in doubt.

    Whole scores would count twice whatever the new trees learn again.
    """
    rows, columns, lanes = scores.shape
    doubtful = np.empty(rows * columns, np.bool_)
    for cell in range(len(doubtful)):
        start = cell * lanes
        doubtful[cell] = in_doubt = highest_lane(probabilities, start, lanes) <= certainty
        peak = highest_lane(scores, start, lanes)
        for lane in range(0, lanes, LANES):
            deficit = max(load(scores, start + lane, LANES), peak - MAX_DEFICIT) - peak
            store(scores, start + lane, min(deficit >> int(in_doubt), load(blank, lane, LANES)))
    return doubtful.reshape(rows, columns)
