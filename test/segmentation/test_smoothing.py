import numpy as np
import pytest
from builders import GRIDS, filled_planes, random_scores, working_image
from oracles import probe

from rfseg_ros.forests.planes import BLUENESS, BRIGHTNESS, REDNESS, Planes
from rfseg_ros.forests.scores import MAX_DEFICIT, MAX_SCORE
from rfseg_ros.forests.working_image import Grid, WorkingImage
from rfseg_ros.segmentation.quadtree import find_superpixels
from rfseg_ros.segmentation.smoothing import FALL_OFF, STRONGEST_PULL, average_neighbours, smooth


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.parametrize("limit", [300, MAX_SCORE + MAX_DEFICIT])
def test_scores_match_four_plain_sweeps(rng, grid, classes, limit):
    planes, scores = filled_planes(rng, grid), random_scores(rng, grid, classes, limit)
    expected = scores.astype(float)
    looks = np.dstack([probe(planes, plane, 0, 0) for plane in (BRIGHTNESS, REDNESS, BLUENESS)])
    for axis, way in (1, 1), (1, -1), (0, 1), (0, -1):
        lines, guide = (each.swapaxes(0, axis)[::way] for each in (expected, looks))
        for at in range(1, len(lines)):
            difference = abs(guide[at] - guide[at - 1]) @ [1, 0.5, 0.5]
            pull = STRONGEST_PULL * np.exp(-FALL_OFF * difference)
            lines[at] += pull[:, None] * (lines[at - 1] - lines[at])
    smoothed = smooth(scores, planes)
    # Each step rounds, and a strong pull carries that on for about 30 cells.
    assert abs(smoothed - expected).max() <= 15 + limit / 1000
    assert np.array_equal(smoothed[..., classes:], scores[..., classes:])


def test_a_speck_goes_but_a_pole_that_shows_in_the_image_stays(rng):
    grid, frame = Grid(20, 20), np.full((80, 80, 3), 200, np.uint8)
    frame[:, 40:44] = 30
    image, planes, scores = WorkingImage(grid), Planes(grid, 2), random_scores(rng, grid, 2, 0)
    image.fill(frame)
    planes.fill(image.pixels)
    scores[..., 0], scores[:, 10, 1], scores[5, 4, 1] = 200, 400, 400
    labels = smooth(scores, planes).argmax(axis=2)
    assert (labels == (np.arange(20) == 10)).all()


@pytest.mark.parametrize("grid", [*GRIDS, Grid(64, 64)])
@pytest.mark.parametrize("classes", [2, 40])
def test_the_papers_rule_counts_each_touching_superpixel_once(rng, grid, classes):
    owners = find_superpixels(working_image(rng, grid).pixels, grid, 16, 49).owners
    scores, touching = random_scores(rng, grid, classes), {owner: {owner} for owner in owners.flat}
    for first, second in (owners[1:], owners[:-1]), (owners[:, 1:], owners[:, :-1]):
        for one, other in zip(first.flat, second.flat, strict=True):
            touching[one].add(other)
            touching[other].add(one)
    centres = scores.reshape(owners.size, -1)
    expected = [centres[list(touching[owner])].mean(axis=0) for owner in owners.flat]
    assert abs(average_neighbours(scores, owners).reshape(centres.shape) - expected).max() <= 0.501
