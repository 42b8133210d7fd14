"""From the scores of superpixels to the scores of cells."""

import numpy as np

from rfseg_ros.forests.scores import LANES
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, load, store


def spread_scores(scores: Array, owners: Array, smooth: bool) -> Array:
    """Give each cell its superpixel's scores, in a new int16 array [rows, columns, lanes].

    With `smooth`, weigh in the 3x3 cells around it by (1, 2, 1) both ways.
    """
    cell_scores = np.empty_like(scores)
    _spread(scores, owners, int(smooth), cell_scores)
    return cell_scores


@inlined
def _blend(before: Vector, centre: Vector, after: Vector) -> Vector:
    return (before >> 2) + (centre >> 1) + (after >> 2)  # shifting first rules out overflow


@inlined
def _blend_column(
    scores: Array, owners: Array, row: int, column: int, lane: int, reach: int
) -> Vector:
    lanes = scores.shape[2]
    above, below = max(row - reach, 0), min(row + reach, len(owners) - 1)
    return _blend(
        load(scores, owners[above, column] * lanes + lane, LANES),
        load(scores, owners[row, column] * lanes + lane, LANES),
        load(scores, owners[below, column] * lanes + lane, LANES),
    )


@kernel
def _spread(scores: Array, owners: Array, reach: int, out: Array) -> None:
    rows, columns, lanes = scores.shape
    for row in range(rows):
        for lane in range(0, lanes, LANES):
            left = centre = _blend_column(scores, owners, row, 0, lane, reach)
            for column in range(columns):
                following = min(column + 1, columns - 1)
                right = _blend_column(scores, owners, row, following, lane, reach)
                store(out, (row, column, lane), _blend(left, centre, right) if reach else centre)
                left, centre = centre, right
