import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, filled_feature_maps, random_scores, random_stage
from oracles import stage_scores

from rfseg_ros.forests.boosted.batches import batch_cells
from rfseg_ros.forests.boosted.oblivious_trees import StageScorer
from rfseg_ros.grid.working_image import Grid


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("is_local", [False, True])
def test_wanted_cells_gain_the_oracles_scores_and_others_keep_theirs(rng, grid, classes, is_local):
    maps = filled_feature_maps(rng, grid, classes, is_local)
    stage = random_stage(rng, 11, classes, is_local=is_local)
    scorer, oracle = StageScorer(stage, grid), stage_scores(stage, maps)
    for share in 1, 0.4, 0.02, 0:
        wanted, scores = rng.random(grid) < share, random_scores(rng, grid, classes)
        expected = scores.copy()
        expected[wanted, :classes] += oracle[wanted]
        list(scorer.add_in_slices(maps, batch_cells(wanted, maps.values), scores))
        assert np.array_equal(scores, expected)


def test_a_long_stage_comes_in_slices_that_add_up(rng):
    grid = Grid(180, 240)
    maps, stage = filled_feature_maps(rng, grid), random_stage(rng, 100, 2)
    scores = random_scores(rng, grid, 2, limit=0)
    batches = batch_cells(np.ones(grid, bool), maps.values)
    slices = list(StageScorer(stage, grid).add_in_slices(maps, batches, scores))
    assert len(slices) >= 3
    assert np.array_equal(scores[..., :2], stage_scores(stage, maps))


def test_runs_skip_what_is_not_wanted_and_keep_to_their_side():
    wanted = np.zeros((10, 120), bool)
    wanted[2, [5, 36, 37, 60]] = wanted[9, [59, 119]] = True
    cells, positions, origins, left_batches = batch_cells(wanted, np.empty((0, 0, 160)))
    assert cells.tolist() == [245, 276, 277, 1139, 300, 1199]
    assert (origins.tolist(), left_batches) == ([325, 357, 1499, 380, 1559], 3)
    assert positions.tolist() == [0, 31, 32, 64, 96, 128]
