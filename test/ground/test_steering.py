import numpy as np
import pytest

from rfseg_ros.ground.steering import Steering
from rfseg_ros.settings import SteeringSettings

RESOLUTION, MIDDLE = 0.1, 10.0
Y, X = (np.mgrid[:200, :200] + 0.5) * RESOLUTION - MIDDLE
ROAD = np.where(abs(Y) < 2, 0, 70)


def steer(costs, x=0.0, y=0.0, heading=0.0, **settings):
    steering = Steering(SteeringSettings(**settings))
    return steering.steer(np.int8(costs), RESOLUTION, complex(MIDDLE + x, MIDDLE + y), heading)


def drive(costs, steps, **settings):
    """The places on the way, as complex numbers."""
    places, heading = [0j], 0.0
    for _ in range(steps):
        forward, turn = steer(costs, places[-1].real, places[-1].imag, heading, **settings)
        heading += 0.2 * turn
        places.append(places[-1] + 0.2 * forward * np.exp(1j * heading))
    return np.array(places)


def test_it_goes_straight_along_a_road_and_turns_back_from_a_verge():
    assert steer(ROAD, speed=0.8) == pytest.approx((0.8, 0))
    assert steer(ROAD.T, heading=np.pi / 2) == pytest.approx((0.5, 0))
    assert steer(ROAD, y=1.5, heading=0.5).turn < 0 < steer(ROAD, y=-1.5, heading=-0.5).turn


@pytest.mark.parametrize("cost", [100, -1])
def test_it_passes_an_obstacle_or_a_hole_in_the_map(cost):
    places = drive(np.where(np.hypot(X - 3, Y) < 0.5, cost, ROAD), 60)
    assert places[-1].real > 4
    assert abs(places - 3).min() > 0.5 + 0.3
    assert abs(places.imag).max() < 2


@pytest.mark.parametrize(("radius", "passes"), [(0.2, True), (0.6, False)])
def test_it_takes_a_gap_only_if_it_fits(radius, passes):
    walls = (abs(Y) > 1) | ((abs(X - 2.5) < 0.2) & (abs(Y) > 0.5))
    places = drive(100 * walls, 70, radius=radius)
    assert (places[-1].real > 3) == passes
    assert min(abs((X + 1j * Y)[walls] - each).min() for each in places) > radius + 0.1


def test_it_crosses_unknown_ground_only_where_the_camera_cannot_see():
    near_is_unknown = np.where(np.hypot(X, Y) < 1, -1, 0)
    assert steer(near_is_unknown).forward == 0.5
    assert steer(near_is_unknown, blind_range=0.0) == (0, 0)
    assert steer(np.full_like(ROAD, -1)) == (0, 0)
    assert steer(ROAD, x=30) == (0, 0)
