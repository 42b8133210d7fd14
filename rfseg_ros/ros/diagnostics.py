"""A node's health, once a second on /diagnostics."""

import threading
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rfseg_ros.evaluation.timing import percentiles

Summarise = Callable[[list[float]], float]


class Diagnostics:
    """Any thread may count."""

    def __init__(self, node: Node, describe_input: Callable[[], str]) -> None:
        self._node, self._describe_input = node, describe_input
        self._clock = Clock(clock_type=ClockType.STEADY_TIME)  # /clock may stand still
        self._lock = threading.Lock()
        self._received = self._processed = self._dropped = 0
        self._start_period()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        node.create_timer(1.0, self._publish, clock=self._clock)

    def count_received(self, wanted: bool) -> None:
        with self._lock:
            self._received += 1
            self._wanted = wanted

    def count_processed(self, seconds: float) -> None:
        with self._lock:
            self._processed += 1
            self._seconds.append(seconds)

    def note(self, key: str, value: float, summarise: Summarise) -> None:
        """Report under `key` a summary of each second's values."""
        with self._lock:
            self._notes.setdefault(key, (summarise, []))[1].append(value)

    def count_dropped(self, cause: str) -> None:
        with self._lock:
            self._dropped += 1
            self._cause = cause
        self._node.get_logger().warning(
            f"Dropped a frame: {cause}",
            throttle_duration_sec=5.0,
            throttle_time_source_type=self._clock,
        )

    def _start_period(self) -> None:
        self._start, self._received_before = time.monotonic(), self._received
        self._seconds: list[float] = []
        self._notes: dict[str, tuple[Summarise, list[float]]] = {}
        self._cause = ""

    def _publish(self) -> None:
        with self._lock:
            message = DiagnosticArray(status=[self._status()])
            self._start_period()
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _status(self) -> DiagnosticStatus:
        elapsed, received = time.monotonic() - self._start, self._received - self._received_before
        values = {
            "input": self._describe_input(),
            "frames received": str(self._received),
            "frames processed": str(self._processed),
            "bad frames dropped": str(self._dropped),
            "input rate (Hz)": f"{received / elapsed:.1f}",
            "output rate (Hz)": f"{len(self._seconds) / elapsed:.1f}",
        }
        if self._seconds:
            times = percentiles(self._seconds)
            values["processing p50 (ms)"] = f"{times['p50_ms']:.2f}"
            values["processing p99 (ms)"] = f"{times['p99_ms']:.2f}"
        for key, (summarise, noted) in self._notes.items():
            values[key] = f"{round(summarise(noted), 2):g}"
        if self._cause:
            level, summary = DiagnosticStatus.WARN, f"Dropping frames: {self._cause}"
        elif not received:
            level, summary = DiagnosticStatus.WARN, "No frames"
        else:
            level, summary = DiagnosticStatus.OK, "Running" if self._wanted else "No subscribers"
        return DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=summary,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
