"""Signs that a camera's frames do not show the present. Imports no ROS."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from rfseg_ros.recordings.recording import SECOND

_FROZEN_AFTER, _FEWEST_REPEATS = 1.0, 2  # seconds and frames: some drivers repeat to keep a rate
_TOLERATED_LAG = 0.5  # seconds
_FIRST_COMPARED = 4096  # bytes


class Staleness:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._data = np.zeros(0, np.uint8)
        self._arrived = self._changed = float("-inf")
        self._repeats = self._stamp = self._age = self._least_age = 0

    def observe(self, data: Any, stamp: int, now: int, timeout: float) -> None:
        """Take a frame's bytes, and its stamp and the ROS time in nanoseconds.

        The camera's clock may be offset from ours, so only the growth of a frame's age counts. With
        such a clock, that starts afresh when stamps go back or pause for `timeout` seconds, as a
        bag's may.
        """
        arrived, current = self._clock(), np.frombuffer(data, np.uint8)
        if _are_equal(current, self._data):
            self._repeats += 1
        else:
            self._repeats, self._changed = 0, arrived
        self._age = now - stamp
        shares_our_clock = abs(self._least_age) < SECOND
        is_interrupted = stamp < self._stamp or arrived - self._arrived > timeout
        if not (stamp and self._stamp) or (is_interrupted and not shares_our_clock):
            self._least_age = self._age
        self._least_age = min(self._least_age, self._age)
        self._data, self._stamp, self._arrived = current, stamp, arrived

    def warnings(self) -> list[str]:
        found = []
        frozen, lag = self._arrived - self._changed, (self._age - self._least_age) / SECOND
        if self._repeats >= _FEWEST_REPEATS and frozen >= _FROZEN_AFTER:
            found.append(f"The frames have been identical for {frozen:.0f} s")
        if lag > _TOLERATED_LAG:
            found.append(f"The frames' stamps have fallen behind the clock by {lag:.1f} s")
        return found


def _are_equal(first: Any, second: Any) -> bool:
    """A live camera's frames already differ in a few bytes, so all are seldom compared."""
    middle = slice(len(first) // 2, len(first) // 2 + _FIRST_COMPARED)
    return np.array_equal(first[middle], second[middle]) and np.array_equal(first, second)
