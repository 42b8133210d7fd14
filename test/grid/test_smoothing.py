import numpy as np
import pytest
from builders import GRIDS, filled_feature_maps, random_scores, working_image
from oracles import feature_offset

from rfseg_ros.grid.feature_maps import BLUENESS, BRIGHTNESS, REDNESS, FeatureMaps
from rfseg_ros.grid.quadtree import find_superpixels
from rfseg_ros.grid.scores import MAX_DEFICIT, MAX_SCORE
from rfseg_ros.grid.smoothing import FALL_OFF, STRONGEST_WEIGHT, average_neighbours, smooth_to_edges
from rfseg_ros.grid.working_image import Grid, WorkingImage


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.parametrize("limit", [300, MAX_SCORE + MAX_DEFICIT])
def test_scores_match_four_plain_passes(rng, grid, classes, limit):
    maps, scores = filled_feature_maps(rng, grid), random_scores(rng, grid, classes, limit)
    expected = scores.astype(float)
    looks = np.dstack(
        [feature_offset(maps, map_index, 0, 0) for map_index in (BRIGHTNESS, REDNESS, BLUENESS)]
    )
    for axis, way in (1, 1), (1, -1), (0, 1), (0, -1):
        lines, guide = (each.swapaxes(0, axis)[::way] for each in (expected, looks))
        for at in range(1, len(lines)):
            difference = abs(guide[at] - guide[at - 1]) @ [1, 0.5, 0.5]
            weight = STRONGEST_WEIGHT * np.exp(-FALL_OFF * difference)
            lines[at] += weight[:, None] * (lines[at - 1] - lines[at])
    smoothed = smooth_to_edges(scores, maps)
    # Each step rounds, and a strong weight carries that on for about 30 cells.
    assert abs(smoothed - expected).max() <= 15 + limit / 1000
    assert np.array_equal(smoothed[..., classes:], scores[..., classes:])


def test_a_region_goes_but_a_pole_that_shows_in_the_image_stays(rng):
    grid, frame = Grid(20, 20), np.full((80, 80, 3), 200, np.uint8)
    frame[:, 40:44] = 30
    image, maps, scores = WorkingImage(grid), FeatureMaps(grid, 2), random_scores(rng, grid, 2, 0)
    image.fill(frame)
    maps.fill(image.pixels)
    scores[..., 0], scores[:, 10, 1], scores[5, 4, 1] = 200, 400, 400
    labels = smooth_to_edges(scores, maps).argmax(axis=2)
    assert (labels == (np.arange(20) == 10)).all()


@pytest.mark.parametrize("grid", [*GRIDS, Grid(64, 64)])
@pytest.mark.parametrize("classes", [2, 40])
def test_the_papers_rule_counts_each_touching_superpixel_once(rng, grid, classes):
    centres = find_superpixels(working_image(rng, grid).pixels, grid, 16, 49).centres
    scores = random_scores(rng, grid, classes)
    touching = {centre: {centre} for centre in centres.flat}
    for first, second in (
        (centres[1:], centres[:-1]),
        (centres[:, 1:], centres[:, :-1]),
    ):
        for one, other in zip(first.flat, second.flat, strict=True):
            touching[one].add(other)
            touching[other].add(one)
    flat = scores.reshape(centres.size, -1)
    expected = [flat[list(touching[centre])].mean(axis=0) for centre in centres.flat]
    assert abs(average_neighbours(scores, centres).reshape(flat.shape) - expected).max() <= 0.501
