import numpy as np
import pytest
from builders import random_scores

from rfseg_ros.forests.boosted import propagation
from rfseg_ros.forests.boosted.propagation import MAX_DISAGREEMENT, blend_moved
from rfseg_ros.forests.boosted.schedule import WHOLE, Schedule
from rfseg_ros.grid.motion import BLOCK, SUBCELLS, Motion
from rfseg_ros.grid.scores import MAX_DEFICIT, MAX_SCORE, blank_scores
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.settings import SegmenterSettings

EVEN_GRIDS = [Grid(2, 2), Grid(2, 70), Grid(18, 2), Grid(10, 14), Grid(16, 24)]


def blocks_of(grid):
    return tuple(-(-side // BLOCK) for side in grid)


def normalised(scores, classes):
    own = scores[..., :classes].astype(int)
    expected = scores.copy()
    expected[..., :classes] = (own - own.max(axis=2, keepdims=True)).clip(-MAX_DEFICIT)
    return expected


@pytest.mark.parametrize("classes", [2, 16, 40])
def test_only_the_chosen_cells_are_normalised(rng, classes):
    scores, target = (random_scores(rng, Grid(9, 13), classes, MAX_SCORE) for _ in range(2))
    chosen = rng.random((9, 13)) < 0.5
    expected = np.where(chosen[..., None], normalised(scores, classes), target)
    propagation._normalise(scores, chosen, blank_scores(classes), target)
    assert np.array_equal(target, expected)


@pytest.mark.parametrize("grid", EVEN_GRIDS)
@pytest.mark.parametrize("classes", [3, 20])
def test_blending_matches_plain_interpolation(rng, grid, classes):
    previous, scores = (
        normalised(random_scores(rng, grid, classes, 1500), classes) for _ in range(2)
    )
    vectors = rng.integers(-60, 61, (*blocks_of(grid), 2), np.int16)
    weights = rng.integers(WHOLE + 1, size=blocks_of(grid), dtype=np.int16)
    expected, padded = scores.astype(float), np.pad(previous, [(1, 1), (1, 1), (0, 0)], "edge")
    for cell in np.ndindex(grid):
        block = cell[0] // BLOCK, cell[1] // BLOCK
        place = cell + vectors[block] / SUBCELLS
        if (place > -1).all() and (place < grid).all():
            (top, left), (down, across) = divmod(place + 1, 1)
            corners = padded[int(top) :, int(left) :][:2, :2]
            old = np.einsum("y,x,yxc", [1 - down, down], [1 - across, across], corners)
            most = np.inf if weights[block] == WHOLE else MAX_DISAGREEMENT
            change = (old - expected[cell]).clip(-most, most)
            expected[cell] += change * weights[block] / WHOLE
    blend_moved(previous, vectors, weights, scores)
    assert abs(scores - expected).max() <= 1.5
    assert np.array_equal(scores[..., classes:], previous[..., classes:])


def plans(grid, errors, is_still=False, **settings):
    schedule = Schedule(grid, blocks_of(grid))
    for each in errors:
        each = np.full(blocks_of(grid), each, np.float32)
        motion = Motion(None, each, np.full(each.shape, is_still))
        yield schedule.plan(motion, SegmenterSettings(**settings))


@pytest.mark.parametrize("grid", EVEN_GRIDS)
def test_weights_and_cells_match_the_plain_rules(rng, grid):
    errors = rng.gamma(6, 0.5, (12, *blocks_of(grid))).clip(0, 6).astype(np.float32)
    usual = np.zeros(blocks_of(grid))
    for frame, (error, plan) in enumerate(zip(errors, plans(grid, errors), strict=True), 1):
        steadiness = np.pad(((1.3 - error / (1 + 1.5 * usual)) / 0.3).clip(0, 1), 1, "edge")
        around = np.lib.stride_tricks.sliding_window_view(steadiness, (3, 3)).min(axis=(2, 3))
        matched = (2 - error / 5).clip(0, 1)
        usual = (usual + np.minimum(error, 2 * usual + 2)) / 2
        assert abs(plan.weights - 15 * np.minimum(around, matched)).max() <= 0.501
        assert plan.matched_share == pytest.approx(matched.mean(), abs=1e-5)
        for cells, side in (plan.cells, BLOCK), (plan.coarse_cells, BLOCK // 2):
            rows, columns = np.indices(cells.shape)
            in_turn = (rows + frame) % 2 == 0
            is_distrusted = plan.weights[rows // side, columns // side] < 12
            assert np.array_equal(cells, in_turn | is_distrusted)


@pytest.mark.parametrize("period", [1, 3, 4])
def test_a_still_scene_is_labelled_once_in_a_period(period):
    found = plans(Grid(40, 8), [0] * period, is_still=True, refresh_period=period)
    *kept, refreshed = found
    assert refreshed is None
    assert all((plan.weights == WHOLE).all() and not plan.cells.any() for plan in kept)


def test_a_still_block_in_a_moving_scene_starts_afresh_once_in_a_period():
    is_still = np.arange(4) == 0
    weights = [plan.weights[0].tolist() for plan in plans(Grid(4, 16), [0] * 4, is_still)]
    assert weights == [[WHOLE, 15, 15, 15]] * 3 + [[0, 15, 15, 15]]


def test_a_frame_that_matches_poorly_is_a_cut():
    assert [plan is None for plan in plans(Grid(8, 8), [1, 6, 9])] == [False, False, True]
