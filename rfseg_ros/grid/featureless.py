"""Regions of tiles that show nothing."""

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.grid.low_texture import COLOUR_BIN
from rfseg_ros.grid.tiles import DETAIL, MEAN, VERTICAL, tile_colour
from rfseg_ros.grid.working_image import BLUE, INTENSITY, RED
from rfseg_ros.kernels.compiler import kernel

# In grey levels. Asphalt, dusk and open water lie just above these.
_FLAT = 0.6
_NOISY, _LARGEST_STEP = 6.0, 0.35  # a sensor's noise leaves a tile as bright as its neighbours
_BLURRED, _WARM = 3.0, 15  # mud or a finger is out of focus, and more red than blue
_BRIGHT, _COOL = 170, 12  # sky is one or the other
_NOISELESS_WEIGHT = 3  # such tiles are rare in real pictures, so fewer of them make a region


@kernel
def _find_featureless(pixels: Array, values: Array, seen: Array, known: Array) -> Array:
    """bool [rows + 2, columns + 2]: the tiles that show nothing, inside a border of False."""
    rows, columns = seen.shape
    featureless = np.zeros((rows + 2, columns + 2), np.bool_)
    for row in range(rows):
        for column in range(columns):
            detail = values[DETAIL, row, column]
            # A decoder that lacks data fills in one colour, or repeats its last row.
            is_noiseless = values[VERTICAL, row, column] == 0
            if detail >= _NOISY and not is_noiseless:
                continue
            mean = values[MEAN, row, column]
            step = max(
                abs(values[MEAN, max(row - 1, 0), column] - mean),
                abs(values[MEAN, min(row + 1, rows - 1), column] - mean),
                abs(values[MEAN, row, max(column - 1, 0)] - mean),
                abs(values[MEAN, row, min(column + 1, columns - 1)] - mean),
            )
            intensity = tile_colour(pixels, INTENSITY, row, column)
            red = tile_colour(pixels, RED, row, column)
            blue = tile_colour(pixels, BLUE, row, column)
            found = is_noiseless | (detail < _FLAT) | (step < _LARGEST_STEP)
            found |= (detail < _BLURRED) & (red > blue + _WARM)
            bins = intensity // COLOUR_BIN, red // COLOUR_BIN, blue // COLOUR_BIN
            found &= seen[row, column] & ~known[int(is_noiseless), bins[0], bins[1], bins[2]]
            featureless[row + 1, column + 1] = found
    return featureless


@kernel
def find_regions(
    pixels: Array, values: Array, least: int, seen: Array, known: Array, regions: Array
) -> bool:
    """Mark each connected region of at least `least` featureless tiles, and say if there is one.

    `seen` and `regions` are bool [rows, columns]. Tiles count only if they are seen and not of a
    `known` colour. A bright or blue region is taken for sky or sunlit ground, unless it fills a
    lower corner.
    """
    rows, columns = regions.shape
    unvisited, stride = _find_featureless(pixels, values, seen, known).ravel(), columns + 2
    queue, has_any = np.empty(rows * columns, np.uint32), False
    regions[:] = False
    for start in range(len(unvisited)):
        if not unvisited[start]:
            continue
        unvisited[start], queue[0], size, done = False, start, 1, 0
        while done < size:
            for step in -stride, -1, 1, stride:
                neighbour = np.uint32(queue[done] + step)
                if unvisited[neighbour]:
                    unvisited[neighbour] = False
                    queue[size] = neighbour
                    size += 1
            done += 1
        if size * _NOISELESS_WEIGHT < least:
            continue
        brightness, coolness, in_corner, weight = 0.0, 0, False, 0
        for at in queue[:size]:
            row, column = at // stride - 1, at % stride - 1
            brightness += values[MEAN, row, column]
            coolness += tile_colour(pixels, BLUE, row, column)
            coolness -= tile_colour(pixels, RED, row, column)
            in_corner |= row == rows - 1 and column in (0, columns - 1)
            weight += _NOISELESS_WEIGHT if values[VERTICAL, row, column] == 0 else 1
        is_sky = not in_corner and (brightness >= _BRIGHT * size or coolness >= _COOL * size)
        if weight >= least and not is_sky:
            has_any = True
            for at in queue[:size]:
                regions[at // stride - 1, at % stride - 1] = True
    return has_any
