import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, filled_planes, random_scores, random_stage
from oracles import stage_scores

from rfseg_ros.forests.boosted import StageScorer
from rfseg_ros.forests.runs import cover_with_runs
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
        list(scorer.add_in_slices(planes, cover_with_runs(wanted, planes.values), scores))
        assert np.array_equal(scores, expected)


def test_a_long_stage_comes_in_slices_that_add_up(rng):
    grid = Grid(180, 240)
    planes, stage = filled_planes(rng, grid), random_stage(rng, 100, 2)
    scores = random_scores(rng, grid, 2, limit=0)
    cover = cover_with_runs(np.ones(grid, bool), planes.values)
    slices = list(StageScorer(stage, grid).add_in_slices(planes, cover, scores))
    assert len(slices) >= 3
    assert np.array_equal(scores[..., :2], stage_scores(stage, planes))


def test_runs_skip_what_is_not_wanted_and_keep_to_their_side():
    wanted = np.zeros((10, 120), bool)
    wanted[2, [5, 36, 37, 60]] = wanted[9, [59, 119]] = True
    cells, slots, runs, left_runs = cover_with_runs(wanted, np.empty((0, 0, 160)))
    assert cells.tolist() == [245, 276, 277, 1139, 300, 1199]
    assert (runs.tolist(), left_runs) == ([325, 357, 1499, 380, 1559], 3)
    assert slots.tolist() == [0, 31, 32, 64, 96, 128]
