"""A node's health, once a second on /diagnostics, and its faults on the console."""

import re
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rfseg_ros.ros.diagnostics.health import DROPPING, ERROR, WARN, Finding, Health, Links
from rfseg_ros.ros.inputs.camera import Camera
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.settings import NodeSettings

_LEVELS = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_REPORTS_BETWEEN_LOGS = 30


class Reporter:
    def __init__(
        self,
        node: Node,
        health: Health,
        camera: Camera,
        values: Parameters,
        busy_for: Callable[[], float],
    ) -> None:
        self._node, self._health, self._camera, self._values = node, health, camera, values
        self._busy_for = busy_for
        self._unmatched: set[str] = set()
        self._reports = 0
        self._faults: set[tuple[int, str]] = set()  # of the last report
        self._logged: dict[tuple[int, str], int] = {}  # the last report that had each
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        # On the steady clock, as /clock may stand still.
        node.create_timer(1.0, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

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
        settings = self._values[NodeSettings]
        level, summary, values, findings = self._health.report(links, settings, self._busy_for())
        faults = [each for each in findings if not each.text.startswith(DROPPING)]
        if not settings.enabled:
            faults.append(Finding(WARN, "No frame is answered, as the parameter enabled is false"))
        self._log(faults)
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
        faults = {(each.level, re.sub(r"[\d.]+", "", each.text)): each for each in findings}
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
        before = self._unmatched
        self._unmatched = {
            each.topic_name
            for each in self._node.publishers
            if each.topic_name not in ("/parameter_events", "/diagnostics")
            and self._node.count_subscribers(each.topic_name) > each.get_subscription_count()
        }
        return sorted(before & self._unmatched)
