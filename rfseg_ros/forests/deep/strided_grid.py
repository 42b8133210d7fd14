"""Evenly spaced pixels, and the class maps that a deep forest's nodes give them."""

from collections.abc import Iterable, Iterator

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep.box_features import Integrals
from rfseg_ros.forests.deep.channels import FIRST_CLASS
from rfseg_ros.grid.scores import LANES
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import cast, load, splat, store


def strided_grid(width: int, height: int, stride: int) -> list[Array]:
    """The rows and the columns, as a column and a row, of about every `stride`th pixel."""
    counts = -(-height // stride), -(-width // stride)
    rows, columns = (
        (2 * np.arange(n) + 1) * side // (2 * n)
        for n, side in zip(counts, (height, width), strict=True)
    )
    return [rows[:, None], columns[None]]


def integrate_class_maps(
    integrals: Integrals, probabilities: Array, classes: Iterable[int]
) -> Iterator[None]:
    """Make uint8 probabilities [rows, columns, lanes] the next level's context, a map at a time."""
    for label in classes:
        integrals.integrate(FIRST_CLASS + label, probabilities[..., label])
        yield


@kernel
def average_trees(distributions: Array, nodes: Array) -> Array:
    """uint8 [points, lanes]: the mean of the `distributions` [nodes, lanes] that points are at."""
    (trees, points), lanes = nodes.shape, distributions.shape[1]
    mean = np.empty((points, lanes), np.uint8)
    for lane in range(0, lanes, LANES):
        for point in range(points):
            total = splat(np.int32(0), LANES)
            for tree in range(trees):
                total += cast(load(distributions, (nodes[tree, point], lane), LANES), np.int32)
            rounded = cast(total, np.float32) * (1 / trees) + 0.5
            store(mean, (point, lane), cast(rounded, np.uint8))
    return mean
