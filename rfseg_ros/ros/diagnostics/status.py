"""A node's status, once a second on /diagnostics, and its faults on the console."""

import re
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType

from rfseg_ros.ros.diagnostics.health import ERROR, Finding, Report
from rfseg_ros.ros.managed_node import ManagedNode

_LEVELS = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_REPORTS_BETWEEN_LOGS = 30


class StatusPublisher:
    def __init__(self, node: ManagedNode, report: Callable[[], Report]) -> None:
        self._node, self._report = node, report
        self._reports = 0
        self._faults: set[tuple[int, str]] = set()  # of the last report
        self._logged: dict[tuple[int, str], int] = {}  # the last report that had each
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 1)
        # On the steady clock, as /clock may stand still.
        node.create_timer(1.0, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _publish(self) -> None:
        report = self._report()
        if not self._node.is_active:
            report = Report.of([], report.values, "Waiting for the lifecycle manager")
        level, summary, values, findings = report
        self._log(findings)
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
