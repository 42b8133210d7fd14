"""What a node counts, and what that says of its health. Imports no ROS."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from rfseg_ros.errors import FRAME_FAULTS
from rfseg_ros.evaluation.timing import percentiles
from rfseg_ros.ros.diagnostics.staleness import Staleness
from rfseg_ros.settings import NodeSettings

Summarise = Callable[[list[float]], float]

OK, WARN, ERROR = range(3)
LOST, SUPERSEDED, RATE_CAP = "lost in transport", "overtaken", "rate cap"
_ERROR_TIMEOUTS = 3
_TOLERATED_LOSS = 0.1  # of the frames received; a stall of the host looks like a loss
_IDLE = 0.005  # seconds
_MOSTLY_BLIND = 0.5  # of a frame
_MOST_TOPICS_LISTED = 10
_NOVELTY = "novelty"
DROPPING = "Dropping frames"


class Links(NamedTuple):
    """What the ROS graph shows."""

    topic: str
    source: str  # the topic and its reliability
    has_publishers: bool
    other_topics: Sequence[str] = ()  # that carry images
    wrong_type: str = ""  # why the camera cannot be heard
    unmatched: Sequence[str] = ()  # outputs with a subscriber that cannot hear them


class Finding(NamedTuple):
    level: int
    text: str


class Report(NamedTuple):
    level: int
    summary: str
    values: dict[str, str]
    findings: list[Finding]

    @classmethod
    def of(cls, findings: list[Finding], values: dict[str, str], if_well: str) -> "Report":
        if not findings:
            return cls(OK, if_well, values, [])
        findings = sorted(findings, key=lambda each: -each.level)
        return cls(findings[0].level, ". ".join(each.text for each in findings), values, findings)


def level_of_silence(seconds: float, timeout: float) -> int:
    return ERROR if seconds > _ERROR_TIMEOUTS * timeout else WARN


class Gaps:
    """Frames missing from a publisher's numbers were superseded if the node was busy, else lost."""

    def __init__(
        self, count: Callable[[str, int], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._count, self._clock, self._rested = count, clock, clock()
        self._previous: int | None = None

    def arrive(self, number: int | None) -> None:
        if number and self._previous and number > self._previous + 1:
            cause = LOST if self._clock() - self._rested > _IDLE else SUPERSEDED
            self._count(cause, number - self._previous - 1)
        self._previous = number

    def rest(self) -> None:
        self._rested = self._clock()


class Health:
    """Any thread may count."""

    def __init__(self, advice_on_losses: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.staleness, self._advice = Staleness(clock), advice_on_losses
        self._input_warning = ""
        self._clock, self._lock = clock, threading.Lock()
        self._received = self._processed = self._blind_frames = 0
        self._blindness: Finding | None = None
        self._dropped = Counter(dict.fromkeys([*FRAME_FAULTS, LOST, SUPERSEDED, RATE_CAP], 0))
        self._last_frame, self._wanted, self._complaint = clock(), True, ""
        self._start_period()

    def count_received(self, wanted: bool) -> None:
        with self._lock:
            self._received += 1
            self._last_frame, self._wanted = self._clock(), wanted
            if not wanted:  # nobody looks at this frame, so it may be a good one
                self._blindness = None

    def count_processed(self, seconds: float) -> None:
        with self._lock:
            self._processed += 1
            self._seconds.append(seconds)

    def count_dropped(self, cause: str, frames: int, complaint: str = "") -> None:
        with self._lock:
            self._dropped[cause] += frames
            self._complaint = complaint or self._complaint

    def note_input(self, warning: str) -> None:
        """What is wrong with the pictures themselves, or nothing."""
        self._input_warning = warning

    def note_blindness(self, cause: str, share: float) -> None:
        """Of each frame that is answered."""
        with self._lock:
            self._blind_frames += bool(cause)
            if not cause:
                self._blindness = None
            elif share >= _MOSTLY_BLIND:
                self._blindness = Finding(ERROR, f"The camera is blind: {cause}")
            else:
                self._blindness = Finding(WARN, f"The camera is {share:.0%} blind: {cause}")

    def note_novelty(self, novelty: float) -> None:
        """Of each frame that is answered. It is 0 if the model cannot tell."""
        if novelty:
            self.note(_NOVELTY, novelty, median)

    def note(self, key: str, value: float, summarise: Summarise) -> None:
        """Report under `key` a summary of each period's values."""
        with self._lock:
            self._notes.setdefault(key, (summarise, []))[1].append(value)

    def report(self, links: Links, settings: NodeSettings, busy: float) -> Report:
        """Of the period since the last one. `busy` is the age of the frame in work."""
        with self._lock:
            latency = percentiles(self._seconds) if self._seconds else {}
            findings = self._findings(links, settings, latency, busy)
            values = {"input": links.source} | self._values(latency)
            self._start_period()
        running = "Running" if self._wanted else "No subscribers"
        return Report.of(findings, values, running if settings.enabled else "Disabled")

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
            "frames blind": str(self._blind_frames),
            **{f"dropped: {cause}": str(count) for cause, count in self._dropped.items()},
            "input rate (Hz)": f"{(self._received - self._received_before) / elapsed:.1f}",
            "output rate (Hz)": f"{len(self._seconds) / elapsed:.1f}",
            **{f"latency {key[:3]} (ms)": f"{ms:.2f}" for key, ms in latency.items()},
        }
        for key, (summarise, noted) in self._notes.items():
            values[key] = f"{round(summarise(noted), 2):g}"
        return values

    def _findings(
        self, links: Links, settings: NodeSettings, latency: dict[str, float], busy: float
    ) -> list[Finding]:
        found = [Finding(ERROR, links.wrong_type)] if links.wrong_type else []
        if self._blindness:
            found.append(self._blindness)
        if _NOVELTY in self._notes and median(self._notes[_NOVELTY][1]) > 1:
            found.append(Finding(WARN, "The scene is unlike the model's training images"))
        silence, limit = self._clock() - self._last_frame, settings.max_latency_ms
        if silence > settings.input_timeout or not self._received:
            level = level_of_silence(silence, settings.input_timeout)
            found.append(Finding(level, "No frames" + self._why_no_frames(links)))
        elif self._wanted:
            found += [
                Finding(WARN, text)
                for text in [self._input_warning, *self.staleness.warnings()]
                if text
            ]
        lost = self._dropped[LOST] - self._lost_before
        if lost > _TOLERATED_LOSS * (self._received - self._received_before):
            found.append(Finding(WARN, f"Frames are lost on the way; {self._advice}"))
        if self._complaint:
            found.append(
                Finding(WARN if self._seconds else ERROR, f"{DROPPING}: {self._complaint}")
            )
        if links.unmatched:
            topics = ", ".join(links.unmatched)
            found.append(Finding(WARN, f"A subscriber's QoS or type does not match {topics}"))
        if busy > max(limit / 1e3, settings.input_timeout):
            found.append(Finding(ERROR, f"Stuck on a frame for {busy:.0f} s"))
        if latency and latency["p99_ms"] > limit:
            level = ERROR if latency["p50_ms"] > limit else WARN
            text = f"Latency of {latency['p99_ms']:.1f} ms is over max_latency_ms"
            found.append(Finding(level, text))
        return found

    def _why_no_frames(self, links: Links) -> str:
        if links.wrong_type:
            return ""
        if links.has_publishers and self._received and not self._dropped[LOST]:
            return f": the publisher of {links.topic} has stopped sending, or its link is down"
        if links.has_publishers:
            return f", though {links.source} has a publisher; if it is sending, {self._advice}"
        if not links.other_topics:
            return f": {links.topic} has no publisher, and neither has any other image topic"
        topics = ", ".join(links.other_topics[:_MOST_TOPICS_LISTED])
        return f": {links.topic} has no publisher; set image:= to one of {topics}"
