import numpy as np
import pytest
from builders import random_scores

from rfseg_ros.forests.boosted.score_cache import add_cached, invalidate
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.propagation import Changes, Propagation
from rfseg_ros.grid.quadtree import Superpixels
from rfseg_ros.grid.working_image import Grid

GRID = Grid(10, 128)
SINGLE_CELLS = Superpixels(None, np.ones(GRID, np.uint8), None)


def rescored(cache, stale, due_rows=(), active=True, least=8):
    changes = Changes(np.full(GRID, stale), np.isin(range(GRID.rows), due_rows), least)
    batches = invalidate(cache, SINGLE_CELLS, changes, np.full(GRID, active), FeatureMaps(GRID, 0))
    return np.isin(np.arange(np.prod(GRID)), batches.cells).reshape(GRID)


@pytest.fixture
def filled():
    cache = Propagation(GRID, 20).cache
    assert rescored(cache, True).all()
    cache.scores[:] = 1
    return cache


def test_sparse_batches_of_a_busy_frame_wait_until_they_fill_or_are_due(filled):
    stale = np.zeros(GRID, bool)
    stale[:, ::32] = stale[3, 64:71] = stale[4, 64:72] = True
    expected = np.zeros(GRID, bool)
    expected[4, 64:72] = expected[9, ::32] = True
    assert np.array_equal(rescored(filled, stale, due_rows=[9]), expected)
    assert np.array_equal(filled.scores, np.dstack([~expected] * 32))

    one_more = np.zeros(GRID, bool)
    one_more[3, 80] = True
    assert np.argwhere(rescored(filled, one_more)).tolist() == [
        [3, x] for x in (*range(64, 71), 80)
    ]
    assert np.array_equal(rescored(filled, False, due_rows=[0]), stale & (np.indices(GRID)[0] == 0))


def test_nothing_waits_in_a_quiet_frame_or_with_a_minimum_of_one(filled):
    stale = np.zeros(GRID, bool)
    stale[:, 50] = True
    assert np.array_equal(rescored(filled, stale), stale)
    stale[:, ::32] = True
    assert np.array_equal(rescored(filled, stale, least=1), stale)


def test_an_unchanged_cell_that_becomes_active_needs_the_trees_once(filled):
    assert not rescored(filled, False, active=False).any()
    assert rescored(filled, False).all()
    assert not rescored(filled, False).any()


@pytest.mark.parametrize("classes", [3, 20])
def test_active_cells_gain_the_cached_sums_of_their_centre(rng, classes):
    cache, scores = Propagation(GRID, classes).cache, random_scores(rng, GRID, classes, 2000)
    cache.scores[..., :classes] = rng.integers(-28000, 28000, (*GRID, classes))
    chosen = rng.permutation(np.prod(GRID))[:99]
    centres, active = rng.choice(chosen, GRID).astype(np.uint32), rng.random(GRID) < 0.5
    centres.flat[chosen] = chosen
    shared = (cache.scores * active[..., None]).reshape(centres.size, -1)[centres]
    expected = scores + shared * active[..., None]
    add_cached(cache, centres, active, scores)
    assert np.array_equal(scores, expected)
    assert np.array_equal(cache.scores, shared)
