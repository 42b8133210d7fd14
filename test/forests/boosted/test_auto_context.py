import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, random_scores
from oracles import doubled, feature_offset, softmax

from rfseg_ros.forests.boosted.auto_context import apply_auto_context
from rfseg_ros.grid.feature_maps import IMAGE_MAPS, FeatureMaps
from rfseg_ros.grid.scores import MAX_DEFICIT, MAX_SCORE, blank_scores


@pytest.mark.parametrize("grid", GRIDS[:4])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("doublings", [0, 1, 2])
@pytest.mark.parametrize("limit", [500, MAX_SCORE + MAX_DEFICIT])
def test_a_stage_starts_from_what_the_oracle_says(rng, grid, classes, doublings, limit):
    previous = random_scores(rng, grid, classes, limit)
    maps = FeatureMaps(grid.at_level(doublings), classes)
    expected = previous[..., :classes].astype(float)
    probabilities = 255 * softmax(expected)
    for _ in range(doublings):
        expected, probabilities = doubled(expected), doubled(probabilities)

    scores, active = apply_auto_context(previous, maps, 160)
    maps = np.dstack([feature_offset(maps, IMAGE_MAPS + label, 0, 0) for label in range(classes)])
    assert abs(maps - probabilities).max() <= 0.6 + 1.5 * doublings
    assert np.array_equal(active, maps.max(axis=2) <= 160)
    expected = (expected - expected.max(axis=2, keepdims=True)).clip(-MAX_DEFICIT)
    expected[active] /= 2
    assert abs(scores[..., :classes] - expected).max() <= 0.5 + 3 * doublings
    assert (scores[..., classes:] == blank_scores(classes)[classes:]).all()


def test_the_first_stage_starts_blank_with_every_cell_active():
    scores, active = apply_auto_context(None, FeatureMaps(GRIDS[3], 5), 0)
    assert (scores == blank_scores(5)).all()
    assert active.shape == GRIDS[3]
    assert active.all()
