import numpy as np
import pytest
from ground_scenes import centres

from rfseg_ros import InputError, LandingSites
from rfseg_ros.ground.cost_grid import CostGrid
from rfseg_ros.ground.landing import free_radii


def grid_of(*circles, corner=(-10.0, -10.0), otherwise=100):
    """Each free circle is x, y and radius."""
    costs = np.full((200, 200), otherwise, np.int8)
    xs, ys = centres(costs, corner, 0.1)
    for x, y, radius in circles:
        costs[np.hypot(xs - x, ys - y) < radius] = 0
    return CostGrid(costs, (*corner, 1.5), 0.1, np.eye(4), None)


def test_a_free_circle_touches_no_other_cell_and_is_nearly_the_largest(rng):
    costs = rng.choice([0, -1, 1, 100], (30, 40), p=[0.97, 0.01, 0.01, 0.01]).astype(np.int8)
    others = np.argwhere(np.pad(costs != 0, 1, constant_values=True)) - 1
    for cell, radius in np.ndenumerate(free_radii(costs)):
        to_edges = np.hypot(*(abs(others - cell) - 0.5).clip(0).T).min()
        assert to_edges - 0.3 < radius < to_edges + 1e-4


@pytest.mark.parametrize("otherwise", [-1, 1, 100])
def test_the_site_is_the_centre_of_the_largest_circle(otherwise):
    grid = grid_of((-5, 2, 2.5), (4, -3, 3), otherwise=otherwise)
    assert LandingSites(2).update(grid) == pytest.approx((4, -3, 1.5, 3), abs=0.15)
    assert LandingSites(3.1).update(grid) is None


def test_beyond_the_grid_nothing_is_known():
    assert LandingSites(1).update(grid_of((10, 0, 4))) == pytest.approx((8, 0, 1.5, 2), abs=0.15)


def test_of_equal_sites_it_takes_the_nearest():
    grid = grid_of()
    grid.costs[50:100] = 0
    assert LandingSites(1).update(grid)[:2] == pytest.approx((0, -2.5), abs=0.1)


def test_it_stays_until_another_site_is_clearly_larger_or_its_own_is_too_small():
    sites = LandingSites(2)
    first = sites.update(grid_of((-5, 0, 3), (5, 0, 2.9)))
    moved = grid_of((-5, 0, 2.9), (5, 0, 3.4), corner=(-9.0, -11.3))
    assert sites.update(moved)[:2] == first[:2]
    assert sites.update(grid_of((-5, 0, 2.9), (5, 0, 4))).x > 0
    assert sites.update(grid_of((-5, 0, 2.2), (5, 0, 2))).x < 0
    assert sites.update(grid_of((-5, 0, 1.9))) is None


def test_a_site_that_has_left_the_grid_is_not_repeated():
    sites = LandingSites(2)
    sites.update(grid_of((-5, 0, 3)))
    assert sites.update(grid_of((15, 0, 3), corner=(0.0, -10.0))).x > 14


def test_a_radius_of_nothing_is_refused():
    with pytest.raises(InputError, match="landing_radius must be from"):
        LandingSites(0)
