"""Edge-aware upsampling: the pixel-adaptive mask refinement of Araslanov and Roth.

Several times over, each pixel takes a mean of its neighbours' probabilities, in which those of a
similar colour count most. That moves the borders of patches onto the image's edges.
"""

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.scores import LANES, in_lanes
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, splat, store

PASSES = 6
OFFSETS = np.unique(np.vstack([(np.argwhere(np.ones((3, 3))) - 1) * d for d in (1, 3, 7)]), axis=0)
# A weight falls by e over this share of the neighbours' mean difference, plus the least.
FALL_OFF_SHARE, LEAST_FALL_OFF = 0.15, 0.5
_LAB_WEIGHTS = np.array([1, 3, 3], np.float32)


def refine(probabilities: Array, image: Array) -> Array:
    """From float32 [rows, columns, classes] to the same at half the size of the BGR image."""
    size = image.shape[1] // 2, image.shape[0] // 2
    lab = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2LAB)
    neighbours, weights = find_affinities(lab * _LAB_WEIGHTS, OFFSETS)
    refined = cv2.resize(in_lanes(probabilities), size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    for _ in range(PASSES):
        refined = weighted_means(refined, neighbours, weights)
    return np.ascontiguousarray(refined[..., : probabilities.shape[2]])


@kernel
def find_affinities(colours: Array, offsets: Array) -> tuple[Array, Array]:
    """[height, width, offsets] twice: each neighbour's flat index, and weights that sum to 1."""
    height, width, _ = colours.shape
    neighbours = np.empty((height, width, len(offsets)), np.uint32)
    weights = np.empty((height, width, len(offsets)), np.float32)
    for y in range(height):
        for x in range(width):
            total = np.float32(0)
            for at in range(len(offsets)):
                other_y = min(max(y + offsets[at, 0], 0), height - 1)
                other_x = min(max(x + offsets[at, 1], 0), width - 1)
                difference = np.float32(0)
                for channel in range(3):
                    difference += abs(colours[y, x, channel] - colours[other_y, other_x, channel])
                neighbours[y, x, at], weights[y, x, at] = other_y * width + other_x, difference
                total += difference
            factor = np.float32(-1 / (FALL_OFF_SHARE * total / len(offsets) + LEAST_FALL_OFF))
            total = np.float32(0)
            for at in range(len(offsets)):
                # The bound keeps products clear of denormal numbers, which are slow.
                weights[y, x, at] = np.exp(max(weights[y, x, at] * factor, np.float32(-12)))
                total += weights[y, x, at]
            for at in range(len(offsets)):
                weights[y, x, at] /= total
    return neighbours, weights


@kernel
def weighted_means(values: Array, neighbours: Array, weights: Array) -> Array:
    """Of float32 [height, width, lanes]."""
    height, width, lanes = values.shape
    averaged = np.empty_like(values)
    for y in range(height):
        for x in range(width):
            for lane in range(0, lanes, LANES):
                total = splat(np.float32(0), LANES)
                for at in range(weights.shape[2]):
                    start = neighbours[y, x, at] * lanes + lane
                    total += load(values, start, LANES) * weights[y, x, at]
                store(averaged, (y, x, lane), total)
    return averaged
