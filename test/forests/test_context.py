import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, random_scores
from oracles import doubled, probe, softmax

from rfseg_ros.forests.context import inherit
from rfseg_ros.forests.planes import IMAGE_PLANES, Planes
from rfseg_ros.forests.scores import MAX_DEFICIT, MAX_SCORE, blank_scores


@pytest.mark.parametrize("grid", GRIDS[:4])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("doublings", [0, 1, 2])
@pytest.mark.parametrize("limit", [500, MAX_SCORE + MAX_DEFICIT])
def test_a_stage_inherits_what_the_oracle_says(rng, grid, classes, doublings, limit):
    previous = random_scores(rng, grid, classes, limit)
    planes = Planes(grid.zoomed(doublings), classes)
    expected = previous[..., :classes].astype(float)
    probabilities = 255 * softmax(expected)
    for _ in range(doublings):
        expected, probabilities = doubled(expected), doubled(probabilities)

    scores, doubtful = inherit(previous, planes, 160)
    maps = np.dstack([probe(planes, IMAGE_PLANES + label, 0, 0) for label in range(classes)])
    assert abs(maps - probabilities).max() <= 0.6 + 1.5 * doublings
    assert np.array_equal(doubtful, maps.max(axis=2) <= 160)
    expected = (expected - expected.max(axis=2, keepdims=True)).clip(-MAX_DEFICIT)
    expected[doubtful] /= 2
    assert abs(scores[..., :classes] - expected).max() <= 0.5 + 3 * doublings
    assert (scores[..., classes:] == blank_scores(classes)[classes:]).all()


def test_the_first_stage_starts_blank_and_doubts_every_cell():
    scores, doubtful = inherit(None, Planes(GRIDS[3], 5), 0)
    assert (scores == blank_scores(5)).all()
    assert doubtful.shape == GRIDS[3]
    assert doubtful.all()
