"""Sending frames at a camera's pace, for the replay, the demo and the benchmarks."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

Frame = TypeVar("Frame")


def play(
    frames: Iterable[tuple[float, Frame]],
    send: Callable[[Frame], object],
    sleep: Callable[[float], None],
) -> int:
    """Send each frame the given seconds after the one before. Returns how many were sent."""
    count, due = 0, 0.0
    for pause, frame in frames:
        # After a stall, go on from now: a burst would only be dropped.
        due = max(due + pause, time.monotonic())
        sleep(due - time.monotonic())
        send(frame)
        count += 1
    return count
