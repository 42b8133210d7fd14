import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, filled_planes, random_scores, random_stage
from oracles import stage_scores

from rfseg_ros.forests.boosted import StageScorer, cover_with_runs
from rfseg_ros.forests.working_image import Grid


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_wanted_cells_gain_the_oracles_scores_and_others_keep_theirs(rng, grid, classes):
    planes, stage = filled_planes(rng, grid, classes), random_stage(rng, 11, classes)
    scorer, oracle = StageScorer(stage, grid), stage_scores(stage, planes)
    for share in 1, 0.4, 0.02, 0:
        wanted, scores = rng.random(grid) < share, random_scores(rng, grid, classes)
        expected = scores.copy()
        expected[wanted, :classes] += oracle[wanted]
        list(scorer.add_in_slices(planes, wanted, scores))
        assert np.array_equal(scores, expected)


def test_a_long_stage_comes_in_slices_that_add_up(rng):
    grid = Grid(180, 240)
    planes, stage = filled_planes(rng, grid), random_stage(rng, 100, 2)
    scores = random_scores(rng, grid, 2, limit=0)
    slices = list(StageScorer(stage, grid).add_in_slices(planes, np.ones(grid, bool), scores))
    assert len(slices) >= 3
    assert np.array_equal(scores[..., :2], stage_scores(stage, planes))


def test_runs_skip_what_is_not_wanted():
    wanted = np.zeros((10, 120), bool)
    wanted[2, [5, 68, 69]] = wanted[9, 119] = True
    _, slots, runs = cover_with_runs(wanted, 160)
    assert runs.tolist() == [325, 389, 1559]
    assert slots.tolist() == [0, 63, 64, 128]
