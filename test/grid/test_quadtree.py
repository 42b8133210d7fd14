import numpy as np
import pytest
from builders import GRIDS, working_image

from rfseg_ros.grid.quadtree import find_superpixels
from rfseg_ros.grid.working_image import Grid, WorkingImage


def split(intensity, top, left, side, max_variance, smallest):
    block = intensity[4 * top : 4 * (top + side), 4 * left : 4 * (left + side)]
    if not block.size:
        return
    if side <= smallest or block.var() <= max_variance:
        yield top, left, side, block
        return
    for down, right in np.ndindex(2, 2):
        half = side // 2
        yield from split(
            intensity, top + down * half, left + right * half, half, max_variance, smallest
        )


@pytest.mark.parametrize("grid", [*GRIDS, Grid(90, 120), Grid(128, 128)])
@pytest.mark.parametrize(
    ("largest", "max_variance"), [(8, 49), (16, 49), (8, 0), (16, 1e4), (1, 49)]
)
@pytest.mark.parametrize("smallest", [1, 4])
def test_blocks_match_a_recursive_split(rng, grid, largest, max_variance, smallest):
    pixels = working_image(rng, grid).pixels
    intensity = pixels[0, 1 : 4 * grid.rows + 1, 1 : 4 * grid.columns + 1]
    found = find_superpixels(pixels, grid, largest, max_variance, smallest)
    centres, sides, means = np.zeros((3, *grid))
    for root_top in range(0, grid.rows, largest):
        for root_left in range(0, grid.columns, largest):
            for top, left, side, block in split(
                intensity, root_top, root_left, largest, max_variance, smallest
            ):
                centre = top + block.shape[0] // 8, left + block.shape[1] // 8
                centres[top : top + side, left : left + side] = np.ravel_multi_index(centre, grid)
                sides[centre], means[centre] = side, block.mean()
    assert np.array_equal(found.centres, centres)
    assert np.array_equal(found.sides, sides)
    assert np.allclose(found.means[sides > 0], means[sides > 0])


@pytest.mark.parametrize(("difference", "blocks"), [(14, 1), (15, 4)])
def test_a_block_splits_only_above_the_variance(difference, blocks):
    frame, image = np.full((32, 32, 3), 100, np.uint8), WorkingImage(Grid(8, 8))
    frame[:16] += difference  # a variance of 49, or 56.25
    image.fill(frame)
    assert np.count_nonzero(find_superpixels(image.pixels, image.grid, 8, 49).sides) == blocks
