"""What the ground node counts, and what that says of its health. Imports no ROS."""

import time
from collections.abc import Callable, Sequence

from rfseg_ros.evaluation.timing import percentiles
from rfseg_ros.ros.diagnostics.health import ERROR, Finding, Report, level_of_silence


class GroundHealth:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._last_mask = clock, clock()
        self._received = self._published = 0
        self._fault = self.frame_id = ""
        self.landing_site = "none"
        self._seconds: list[float] = []

    def count_received(self) -> None:
        self._received += 1
        self._last_mask = self._clock()

    def count_published(self, seconds: float, frame_id: str) -> None:
        self._published += 1
        self._seconds.append(seconds)
        self._fault, self.frame_id = "", frame_id

    def count_refused(self, cause: str) -> None:
        self._fault = cause

    def silence(self) -> float:
        """Seconds since the last mask."""
        return self._clock() - self._last_mask

    def report(self, topics: Sequence[str], unpublished: Sequence[str], timeout: float) -> Report:
        """Of the period since the last one."""
        findings = [Finding(ERROR, f"The grid has stopped: {self._fault}")] if self._fault else []
        silence = self.silence()
        if silence > timeout or not self._received:
            cause = f"{' and '.join(topics)} are silent, or their stamps differ"
            if unpublished:
                cause = f"{unpublished[0]} has no publisher"
            findings.append(Finding(level_of_silence(silence, timeout), f"No masks: {cause}"))
        latency, self._seconds = percentiles(self._seconds) if self._seconds else {}, []
        values = {
            "masks received": str(self._received),
            "grids published": str(self._published),
            "frame": self.frame_id,
            "landing site": self.landing_site,
            **{f"latency {key[:3]} (ms)": f"{ms:.2f}" for key, ms in latency.items()},
        }
        return Report.of(findings, values, "Running")
