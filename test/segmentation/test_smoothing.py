import numpy as np
import pytest
from builders import GRIDS, random_scores

from rfseg_ros.forests.scores import MAX_SCORE
from rfseg_ros.segmentation.smoothing import spread_scores


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.parametrize("smooth", [False, True])
def test_scores_match_the_oracle_up_to_rounding(rng, grid, classes, smooth):
    scores = random_scores(rng, grid, classes, MAX_SCORE)
    owners = rng.integers(np.prod(grid), size=grid, dtype=np.uint32)
    expected = scores.reshape(owners.size, -1)[owners].astype(float)
    for axis in (0, 1) if smooth else ():
        places = np.arange(grid[axis])
        before, after = (expected.take(places + way, axis, mode="clip") for way in (-1, 1))
        expected = (before + 2 * expected + after) / 4
    shortfall = expected - spread_scores(scores, owners, smooth)
    assert shortfall.min() >= 0
    assert shortfall.max() <= 4
