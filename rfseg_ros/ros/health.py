"""What a node counts, and what that says of its health. Imports no ROS."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from rfseg_ros.errors import FRAME_FAULTS
from rfseg_ros.evaluation.timing import percentiles
from rfseg_ros.settings import NodeSettings

Summarise = Callable[[list[float]], float]

OK, WARN, ERROR = range(3)
LOST, OVERTAKEN, RATE_CAP = "lost in transport", "overtaken", "rate cap"
_ERROR_TIMEOUTS = 3
_TOLERATED_LOSS = 0.1  # of the frames received; a stall of the host looks like a loss
_IDLE = 0.005  # seconds
_PROFILE_ADVICE = "give the camera's process the Fast DDS profile config/large_images.xml"


class Links(NamedTuple):
    """What the ROS graph shows."""

    source: str
    has_publishers: bool
    mismatch: str


class Report(NamedTuple):
    level: int
    summary: str
    values: dict[str, str]


class Gaps:
    """Frames missing from a publisher's numbers were overtaken if the node was busy, else lost."""

    def __init__(
        self, count: Callable[[str, int], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._count, self._clock, self._rested = count, clock, clock()
        self._previous: int | None = None

    def arrive(self, number: int | None) -> None:
        if number and self._previous and number > self._previous + 1:
            cause = LOST if self._clock() - self._rested > _IDLE else OVERTAKEN
            self._count(cause, number - self._previous - 1)
        self._previous = number

    def rest(self) -> None:
        self._rested = self._clock()


class Health:
    """Any thread may count."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.flaw = ""
        """What is wrong with the pictures themselves."""
        self.busy_for: Callable[[], float] = lambda: 0
        """The age of the frame in work, if another thread does that."""
        self._clock, self._lock = clock, threading.Lock()
        self._received = self._processed = 0
        self._dropped = Counter(dict.fromkeys([*FRAME_FAULTS, LOST, OVERTAKEN, RATE_CAP], 0))
        self._last_frame, self._wanted, self._complaint = clock(), True, ""
        self._start_period()

    def count_received(self, wanted: bool) -> None:
        with self._lock:
            self._received += 1
            self._last_frame, self._wanted = self._clock(), wanted

    def count_processed(self, seconds: float) -> None:
        with self._lock:
            self._processed += 1
            self._seconds.append(seconds)

    def count_dropped(self, cause: str, frames: int, complaint: str = "") -> None:
        with self._lock:
            self._dropped[cause] += frames
            self._complaint = complaint or self._complaint

    def note(self, key: str, value: float, summarise: Summarise) -> None:
        """Report under `key` a summary of each period's values."""
        with self._lock:
            self._notes.setdefault(key, (summarise, []))[1].append(value)

    def report(self, links: Links, settings: NodeSettings) -> Report:
        """Of the period since the last one."""
        with self._lock:
            latency = percentiles(self._seconds) if self._seconds else {}
            findings = self._findings(links, settings, latency)
            values = {"input": links.source} | self._values(latency)
            self._start_period()
        if not findings:
            idle = "No subscribers" if settings.enabled else "Disabled"
            return Report(OK, "Running" if self._wanted and settings.enabled else idle, values)
        findings.sort(key=lambda each: -each[0])
        return Report(findings[0][0], ". ".join(text for _, text in findings), values)

    def _start_period(self) -> None:
        self._start, self._received_before = self._clock(), self._received
        self._seconds: list[float] = []
        self._notes: dict[str, tuple[Summarise, list[float]]] = {}
        self._complaint, self._lost_before = "", self._dropped[LOST]

    def _values(self, latency: dict[str, float]) -> dict[str, str]:
        elapsed = self._clock() - self._start
        values = {
            "frames received": str(self._received),
            "frames processed": str(self._processed),
            **{f"dropped: {cause}": str(count) for cause, count in self._dropped.items()},
            "input rate (Hz)": f"{(self._received - self._received_before) / elapsed:.1f}",
            "output rate (Hz)": f"{len(self._seconds) / elapsed:.1f}",
            **{f"latency {key[:3]} (ms)": f"{ms:.2f}" for key, ms in latency.items()},
        }
        for key, (summarise, noted) in self._notes.items():
            values[key] = f"{round(summarise(noted), 2):g}"
        return values

    def _findings(
        self, links: Links, settings: NodeSettings, latency: dict[str, float]
    ) -> list[tuple[int, str]]:
        found = [(ERROR, links.mismatch)] if links.mismatch else []
        silence, limit = self._clock() - self._last_frame, settings.max_latency_ms
        if silence > settings.input_timeout or not self._received:
            level = ERROR if silence > _ERROR_TIMEOUTS * settings.input_timeout else WARN
            advice = f", though {links.source} has a publisher; if it is sending, {_PROFILE_ADVICE}"
            found.append((level, "No frames" + advice * links.has_publishers))
        elif self.flaw:
            found.append((WARN, self.flaw))
        lost = self._dropped[LOST] - self._lost_before
        if lost > _TOLERATED_LOSS * (self._received - self._received_before):
            found.append((WARN, f"Frames are lost on the way; {_PROFILE_ADVICE}"))
        if self._complaint:
            found.append((WARN if self._seconds else ERROR, f"Dropping frames: {self._complaint}"))
        if (busy := self.busy_for()) > max(limit / 1e3, settings.input_timeout):
            found.append((ERROR, f"Stuck on a frame for {busy:.0f} s"))
        if latency and latency["p99_ms"] > limit:
            level = ERROR if latency["p50_ms"] > limit else WARN
            found.append((level, f"Latency of {latency['p99_ms']:.1f} ms is over max_latency_ms"))
        return found
