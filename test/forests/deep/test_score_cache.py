import numpy as np
import pytest
from builders import random_scores

from rfseg_ros.forests.deep.score_cache import ScoreCache, spread_scores
from rfseg_ros.grid.quadtree import Superpixels
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.settings import SegmenterSettings

GRID = Grid(37, 5)


def by(rule, period):
    return SegmenterSettings(propagation_rule=rule, refresh_period=period)


def cells(sides=1, means=100):
    return Superpixels(None, np.full(GRID, sides, np.uint8), np.full(GRID, means, np.float32))


@pytest.mark.parametrize("rule", ["drift", "paper"])
@pytest.mark.parametrize("period", [1, 3, 4])
def test_random_sequences_match_a_dictionary_of_superpixels(rng, period, rule):
    cache, remembered = ScoreCache(GRID, 2), {}
    sides, means = np.ones(GRID, int), np.full(GRID, 100)
    for frame in range(30):
        sides = np.where(rng.random(GRID) < 0.1, rng.choice([0, 1, 2], GRID), sides)
        means = means + rng.integers(-4, 5, GRID)
        expected, current = np.zeros(GRID, bool), {}
        for row, column in np.argwhere(sides):
            key, mean = (row, column, sides[row, column]), means[row, column]
            due = rule == "drift" and row // 8 % period == frame % period
            stale = due or key not in remembered or abs(remembered[key] - mean) > 5
            expected[row, column] = stale
            current[key] = mean if stale or rule == "paper" else remembered[key]
        remembered = current
        assert np.array_equal(cache.find_stale(cells(sides, means), by(rule, period)), expected)


def test_slow_drift_adds_up():
    cache = ScoreCache(GRID, 2)
    drift = [100, 103, 105, 106, 111, 112]
    stale = [cache.find_stale(cells(means=mean), by("drift", 100))[0, 0] for mean in drift]
    assert stale == [True, False, False, True, False, True]


def test_each_superpixel_of_a_still_scene_has_one_turn_in_a_period():
    cache = ScoreCache(GRID, 2)
    assert cache.find_stale(cells(), by("drift", 4)).all()
    assert (sum(cache.find_stale(cells(), by("drift", 4)).astype(int) for _ in range(4)) == 1).all()


@pytest.mark.parametrize("classes", [3, 20])
def test_every_cell_takes_the_old_or_new_scores_of_its_centre(rng, classes):
    scores, chosen = random_scores(rng, GRID, classes), rng.permutation(np.prod(GRID))[:9]
    centres = rng.choice(chosen, GRID).astype(np.uint32)
    centres.flat[chosen] = chosen
    found = rng.integers(256, size=(4, scores.shape[2]), dtype=np.uint8)
    expected = scores.reshape(centres.size, -1).copy()
    expected[chosen[:4]] = found
    spread_scores(scores, centres, chosen[:4], found)
    assert np.array_equal(scores, expected[centres])
