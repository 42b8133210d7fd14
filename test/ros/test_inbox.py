from types import SimpleNamespace

import pytest

from rfseg_ros.ros.inbox import Inbox


@pytest.fixture
def clock():
    return SimpleNamespace(now=100.0)


def test_only_the_newest_item_is_taken_and_a_newer_one_stops_its_work(clock):
    inbox = Inbox(0, lambda: clock.now)
    items = iter(inbox)
    inbox.put("old")
    inbox.put("new")
    assert next(items) == "new"
    clock.now += 1000
    assert (inbox.should_stop(), inbox.age_of_next()) == (False, None)
    inbox.put("newer")
    clock.now += 2
    assert (inbox.should_stop(), inbox.age(), inbox.age_of_next()) == (True, 1002, 2)
    assert next(items) == "newer"
    assert (inbox.should_stop(), inbox.age()) == (False, 2)


def test_the_deadline_runs_from_each_arrival(clock):
    inbox = Inbox(500, lambda: clock.now)
    for _ in range(2):
        inbox.put("frame")
        clock.now += 0.25
        next(iter(inbox))
        assert not inbox.should_stop()
        clock.now += 0.25
        assert inbox.should_stop()


def test_closing_stops_the_work_and_ends_the_items():
    inbox = Inbox(0)
    inbox.close()
    assert inbox.should_stop()
    assert list(inbox) == []
