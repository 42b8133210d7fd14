from types import SimpleNamespace

import pytest

from rfseg_ros.ros.inputs.latest_frame import LatestFrame


@pytest.fixture
def clock():
    return SimpleNamespace(now=100.0)


def test_only_the_newest_item_is_taken_and_a_newer_one_stops_its_work(clock):
    latest_frame = LatestFrame(lambda: 0, lambda: clock.now)
    items = iter(latest_frame)
    latest_frame.put("old")
    latest_frame.put("new")
    assert next(items) == "new"
    clock.now += 1000
    assert (latest_frame.should_stop(), latest_frame.age_of_next()) == (False, None)
    latest_frame.put("newer")
    clock.now += 2
    assert (latest_frame.should_stop(), latest_frame.age(), latest_frame.age_of_next()) == (
        True,
        1002,
        2,
    )
    assert next(items) == "newer"
    assert (latest_frame.should_stop(), latest_frame.age()) == (False, 2)


def test_the_deadline_runs_from_each_arrival(clock):
    latest_frame = LatestFrame(lambda: 500, lambda: clock.now)
    for _ in range(2):
        latest_frame.put("frame")
        clock.now += 0.25
        next(iter(latest_frame))
        assert not latest_frame.should_stop()
        clock.now += 0.25
        assert latest_frame.should_stop()


def test_closing_stops_the_work_and_ends_the_items():
    latest_frame = LatestFrame(lambda: 0)
    latest_frame.close()
    assert latest_frame.should_stop()
    assert list(latest_frame) == []
