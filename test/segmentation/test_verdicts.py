import numpy as np
import pytest
from builders import random_scores

from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.segmentation.propagation import Changes
from rfseg_ros.segmentation.quadtree import Superpixels
from rfseg_ros.segmentation.verdicts import Verdicts

GRID = Grid(10, 128)
SINGLE_CELLS = Superpixels(None, np.ones(GRID, np.uint8), None)


def reopen(verdicts, stale, due_rows=(), doubtful=True, least=8):
    changes = Changes(np.full(GRID, stale), np.isin(range(GRID.rows), due_rows))
    cover = verdicts.reopen(SINGLE_CELLS, changes, np.full(GRID, doubtful), Planes(GRID, 0), least)
    return np.isin(np.arange(np.prod(GRID)), cover.cells).reshape(GRID)


@pytest.fixture
def judged():
    verdicts = Verdicts(GRID, 20)
    assert reopen(verdicts, True).all()
    verdicts.sums[:] = 1
    return verdicts


def test_sparse_runs_of_a_busy_frame_wait_until_they_fill_or_are_due(judged):
    stale = np.zeros(GRID, bool)
    stale[:, ::32] = stale[3, 64:71] = stale[4, 64:72] = True
    expected = np.zeros(GRID, bool)
    expected[4, 64:72] = expected[9, ::32] = True
    assert np.array_equal(reopen(judged, stale, due_rows=[9]), expected)
    assert np.array_equal(judged.sums, np.dstack([~expected] * 32))

    one_more = np.zeros(GRID, bool)
    one_more[3, 80] = True
    assert np.argwhere(reopen(judged, one_more)).tolist() == [[3, x] for x in (*range(64, 71), 80)]
    assert np.array_equal(reopen(judged, False, due_rows=[0]), stale & (np.indices(GRID)[0] == 0))


def test_nothing_waits_in_a_quiet_frame_or_with_a_minimum_of_one(judged):
    stale = np.zeros(GRID, bool)
    stale[:, 50] = True
    assert np.array_equal(reopen(judged, stale), stale)
    stale[:, ::32] = True
    assert np.array_equal(reopen(judged, stale, least=1), stale)


def test_an_unchanged_cell_that_falls_into_doubt_needs_the_trees_once(judged):
    assert not reopen(judged, False, doubtful=False).any()
    assert reopen(judged, False).all()
    assert not reopen(judged, False).any()


@pytest.mark.parametrize("classes", [3, 20])
def test_cells_in_doubt_gain_the_verdict_on_their_centre(rng, classes):
    verdicts, scores = Verdicts(GRID, classes), random_scores(rng, GRID, classes, 2000)
    verdicts.sums[..., :classes] = rng.integers(-28000, 28000, (*GRID, classes))
    centres = rng.permutation(np.prod(GRID))[:99]
    owners, doubtful = rng.choice(centres, GRID).astype(np.uint32), rng.random(GRID) < 0.5
    owners.flat[centres] = centres
    shared = (verdicts.sums * doubtful[..., None]).reshape(owners.size, -1)[owners]
    expected = scores + shared * doubtful[..., None]
    verdicts.add_to(scores, owners, doubtful)
    assert np.array_equal(scores, expected)
    assert np.array_equal(verdicts.sums, shared)
