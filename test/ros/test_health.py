from types import SimpleNamespace

import numpy as np
import pytest

from rfseg_ros.ros.diagnostics.health import ERROR, LOST, OK, SUPERSEDED, WARN, Gaps, Health, Links
from rfseg_ros.ros.diagnostics.staleness import Staleness
from rfseg_ros.ros.inputs.rate_cap import RateCap
from rfseg_ros.settings import NodeSettings

LINKS = Links("/image", "/image (reliable)", has_publishers=True)


def report(latencies, silence=0.1, busy=0, lost=0, blind=(), **links):
    clock = SimpleNamespace(now=0)
    health = Health("try this", lambda: clock.now)
    clock.now = 1
    for seconds in latencies:
        health.count_received(True)
        health.count_processed(seconds)
    for share in blind:
        health.note_blindness("mud" if share else "", share)
    health.count_dropped(LOST, lost)
    clock.now += silence
    return health.report(LINKS._replace(**links), NodeSettings(), busy)


@pytest.mark.parametrize(
    ("events", "level", "words"),
    [
        ({}, OK, "Running"),
        ({"silence": 1.1}, WARN, "has stopped sending"),
        ({"latencies": []}, WARN, "if it is sending, try this"),
        ({"silence": 3.1, "has_publishers": False}, ERROR, "No frames: /image has no publisher"),
        ({"silence": 2, "has_publishers": False, "other_topics": ["/a", "/b"]}, WARN, "/a, /b"),
        ({"lost": 2}, WARN, "lost on the way; try this"),
        ({"blind": [0, 1]}, ERROR, "is blind: mud"),
        ({"blind": [0.3]}, WARN, "is 30% blind: mud"),
        ({"blind": [1, 1, 0]}, OK, "Running"),
        ({"unmatched": ["/overlay"]}, WARN, "does not match /overlay"),
        ({"wrong_type": "/image carries text"}, ERROR, "carries text"),
        ({"busy": 5}, ERROR, "Stuck"),
        ({"latencies": [0.01, 0.01, 0.3]}, WARN, "Latency"),
        ({"latencies": [0.01, 0.3, 0.3], "lost": 1}, ERROR, "max_latency_ms. Frames are lost"),
    ],
)
def test_the_worst_finding_sets_the_level(events, level, words):
    status = report(**{"latencies": [0.01]} | events)
    assert status.level == level
    assert words in status.summary


TIMES = np.arange(100, 104, 0.1)


def stale_signs(stamps, pictures=None, times=TIMES):
    clock = SimpleNamespace(now=0)
    staleness = Staleness(lambda: clock.now)
    for clock.now, stamp, picture in zip(times, stamps, pictures or range(40), strict=True):
        # Only the last byte differs, which a look at a part of the frame would miss.
        data = bytes(20_000) + bytes([picture])
        staleness.observe(data, round(stamp * 1e9), round(clock.now * 1e9), timeout=1)
    return " ".join(staleness.warnings())


def test_identical_frames_are_noticed_unless_a_driver_only_repeats_a_few():
    assert "identical for 3 s" in stale_signs(TIMES, [*range(10), *[9] * 30])
    assert not stale_signs(TIMES, [number // 4 for number in range(40)])
    assert not stale_signs(TIMES, [*[0] * 39, 1])


def test_only_a_growing_age_of_the_stamps_is_noticed():
    assert "behind the clock by 2.0 s" in stale_signs(TIMES * 0.49)
    assert "behind the clock by 3.9 s" in stale_signs([7] * 40)
    paused = TIMES + 60 * (TIMES > 102)
    assert not stale_signs(TIMES - 90, times=paused)
    assert "by 60.0 s" in stale_signs(TIMES, times=paused)  # a camera on our own clock
    assert "by 1.0 s" in stale_signs(TIMES - (TIMES > 102))
    for fine in TIMES - 90, TIMES + 90, 0 * TIMES, TIMES % 1.5 + 1:  # offset, unset or looped
        assert not stale_signs(fine)


def test_a_gap_is_a_loss_only_if_the_node_was_idle():
    clock, counted = SimpleNamespace(now=0), []
    gaps = Gaps(lambda *each: counted.append(each), lambda: clock.now)
    for number, idle in (7, 1), (8, 1), (11, 0), (15, 1), (1, 1), (None, 1), (9, 1):
        clock.now += idle
        gaps.arrive(number)
        clock.now += 1
        gaps.rest()
    assert counted == [(SUPERSEDED, 2), (LOST, 3)]


def test_rates_and_latency_cover_the_period():
    values = report([0.01, 0.02, 0.03], silence=0.5).values
    assert (values["output rate (Hz)"], values["latency p50 (ms)"]) == ("2.0", "20.00")


@pytest.mark.parametrize(("cap", "expected"), [(0, 30), (30, 30), (20, 20), (7, 7)])
def test_a_rate_cap_is_met_despite_jitter(rng, cap, expected):
    times, gate = (np.arange(3000) + rng.uniform(-0.2, 0.2, 3000)) / 30, RateCap()
    assert sum(gate.admits(now, cap) for now in times) == pytest.approx(100 * expected, abs=2)


def test_a_raised_cap_holds_at_once():
    gate = RateCap()
    assert [gate.admits(now, 0.01) for now in (0, 1, 60)] == [True, False, True]
    assert any(gate.admits(61 + step / 30, 30) for step in range(3))
