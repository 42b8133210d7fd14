"""A node's health, once a second on /diagnostics, and its faults on the console."""

import re

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rfseg_ros.errors import DAMAGED, FrameError, InputError
from rfseg_ros.ros.camera import Camera
from rfseg_ros.ros.health import DROPPING, ERROR, Finding, Health, Links
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.settings import NodeSettings

_LEVELS = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_REPORTS_BETWEEN_LOGS = 30


class Diagnostics:
    def __init__(self, node: Node, health: Health, camera: Camera, values: Parameters) -> None:
        self._node, self._health, self._camera, self._values = node, health, camera, values
        self._clock = Clock(clock_type=ClockType.STEADY_TIME)  # /clock may stand still
        self._outputs = [each for each in node.publishers if each.topic_name != "/parameter_events"]
        self._unmatched: set[str] = set()
        self._reports = 0
        self._faults: set[str] = set()  # of the last report
        self._logged: dict[str, int] = {}  # the last report that had each, since it was logged
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        node.create_timer(1.0, self._publish, clock=self._clock)

    def drop(self, error: InputError) -> None:
        fault = error.fault if isinstance(error, FrameError) else DAMAGED
        self._health.count_dropped(fault, 1, str(error))
        self._node.get_logger().warning(
            f"Dropped a frame: {error}",
            throttle_duration_sec=5.0,
            throttle_time_source_type=self._clock,
        )

    def _publish(self) -> None:
        camera = self._camera
        links = Links(
            topic=camera.topic,
            source=camera.source,
            has_publishers=camera.publishers > 0,
            other_topics=[] if camera.publishers else camera.other_topics(),
            wrong_type=camera.mismatch,
            unmatched=self._still_unmatched(),
        )
        level, summary, values, findings = self._health.report(links, self._values[NodeSettings])
        self._log([each for each in findings if not each.text.startswith(DROPPING)])
        status = DiagnosticStatus(
            level=_LEVELS[level],
            name=self._node.get_fully_qualified_name(),
            message=summary,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _log(self, findings: list[Finding]) -> None:
        """An error at once, a warning if it lasts, and either again only after a long absence."""
        self._reports += 1
        faults = {re.sub(r"[\d.]+", "", each.text): each for each in findings}
        for fault, (level, text) in faults.items():
            if fault not in self._logged:
                if level == ERROR:
                    self._node.get_logger().error(text)
                elif fault in self._faults:
                    self._node.get_logger().warning(text)
                else:
                    continue
            self._logged[fault] = self._reports
        oldest = self._reports - _REPORTS_BETWEEN_LOGS
        self._logged = {fault: last for fault, last in self._logged.items() if last > oldest}
        self._faults = set(faults)

    def _still_unmatched(self) -> list[str]:
        """A subscriber must stay unmatched from one report to the next, as discovery takes time."""
        before, self._unmatched = (
            self._unmatched,
            {
                each.topic_name
                for each in self._outputs
                if self._node.count_subscribers(each.topic_name) > each.get_subscription_count()
            },
        )
        return sorted(before & self._unmatched)
