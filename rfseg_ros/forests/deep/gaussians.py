"""Leaves that know where in the image each of their classes lies: the first paper's equation 8."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep.forest import DEVIATION_X, DEVIATION_Y, MEAN_X, MEAN_Y, WEIGHT
from rfseg_ros.grid.scores import LANES
from rfseg_ros.kernels.compiler import inlined, kernel
from rfseg_ros.kernels.vector import Vector, cast, exp, lane_sum, load, prefetch, splat, store

_AHEAD = 4  # superpixels


@inlined
def _part(gaussians: Array, leaf: int, side: int, part: int, lane: int) -> Vector:
    return cast(load(gaussians, (leaf, side, part, lane), LANES), np.float32)


@kernel
def score_gaussians(gaussians: Array, leaves: Array, xs: Array, ys: Array, radii: Array) -> Array:
    """uint8 [superpixels, lanes]: probabilities, from the leaves [trees, superpixels] they reach.

    Centres and half sides are float32, in 256ths of the image like the Gaussians.
    """
    (trees, count), (_, sides, _, lanes) = leaves.shape, gaussians.shape
    probabilities, sums = np.empty((count, lanes), np.uint8), np.empty(lanes, np.float32)
    for point in range(count):
        total, spread = np.float32(1e-30), radii[point] * radii[point]
        for lane in range(0, lanes, LANES):
            score = splat(np.float32(0), LANES)
            for tree in range(trees):
                leaf, later = leaves[tree, point], leaves[tree, min(point + _AHEAD, count - 1)]
                for side in range(sides):
                    prefetch(gaussians, (later, side, WEIGHT, lane))
                    prefetch(gaussians, (later, side, DEVIATION_Y, lane))
                    dx = _part(gaussians, leaf, side, MEAN_X, lane) - xs[point]
                    dy = _part(gaussians, leaf, side, MEAN_Y, lane) - ys[point]
                    wide = _part(gaussians, leaf, side, DEVIATION_X, lane)
                    tall = _part(gaussians, leaf, side, DEVIATION_Y, lane)
                    wide, tall = wide * wide + spread, tall * tall + spread
                    distance = (dx * dx * tall + dy * dy * wide) / (wide * tall)
                    score += exp(distance * -0.5) * _part(gaussians, leaf, side, WEIGHT, lane)
            store(sums, lane, score)
            total += lane_sum(score)
        for lane in range(0, lanes, LANES):
            share = load(sums, lane, LANES) * (np.float32(255) / total) + 0.5
            store(probabilities, (point, lane), cast(share, np.uint8))
    return probabilities
