"""How much memory a model asks for, since a small file can declare a vast one."""

from collections.abc import Sequence

from rfseg_ros.errors import InputError
from rfseg_ros.forests.box_channels import FIRST_CLASS
from rfseg_ros.forests.boxes import WINDOWS
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.planes import BORDER, count_planes
from rfseg_ros.forests.runs import LEAVES
from rfseg_ros.forests.scores import LANES
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.kernels.arrays import round_up

MOST_BYTES = 2**30
_SCORE_COPIES = 10  # bytes for each cell and lane: scores, probabilities and their passing copies
_NODE_BYTES = 200  # while its test is laid out


def check_ladder(grid: Grid, classes: int, stages: Sequence[tuple[int, int]]) -> None:
    """`stages` are pairs of zoom and trees."""
    lanes = round_up(classes, LANES)
    total = sum(2 * round_up(trees, 8) * LEAVES * lanes for _, trees in stages)
    for rows, columns in map(grid.zoomed, {zoom for zoom, _ in stages}):
        padded = (rows + 2 * BORDER) * (columns + 3 * BORDER)
        total += padded * count_planes(classes) + rows * columns * lanes * _SCORE_COPIES
    _check(total)


def check_deep_forest(grid: Grid, forest: DeepForest) -> None:
    (nodes, classes), window = forest.distributions.shape, WINDOWS[forest.method]
    lanes, (width, height) = round_up(classes, LANES), grid.zoomed(window.zoom).working_size
    padded = (height + 2 * window.rows) * (width + 2 * window.columns)
    _check(
        nodes * (_NODE_BYTES + lanes)
        + forest.gaussians.size // classes * lanes
        + padded * (FIRST_CLASS + forest.class_maps) * 4
        + width * height * (4 * forest.trees + 3 * lanes)
    )


def _check(total: int) -> None:
    if total > MOST_BYTES:
        raise InputError(
            f"the model's size, classes and trees need about {total >> 20} MB to run,"
            f" and the limit is {MOST_BYTES >> 20} MB"
        )
