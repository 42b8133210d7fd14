"""A segmenter's report: its health, with what the ROS graph shows."""

from collections.abc import Callable

from rclpy.node import Node

from rfseg_ros.ros.diagnostics.health import DROPPING, WARN, Finding, Health, Links, Report
from rfseg_ros.ros.inputs.camera import Camera
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.settings import NodeSettings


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

    def report(self) -> Report:
        """Its findings are those for the console."""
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
        report = self._health.report(links, settings, self._busy_for())
        faults = [each for each in report.findings if not each.text.startswith(DROPPING)]
        if not settings.enabled:
            faults.append(Finding(WARN, "No frame is answered, as the parameter enabled is false"))
        return report._replace(findings=faults)

    def _still_unmatched(self) -> list[str]:
        """A subscriber must stay unmatched from one report to the next, as discovery takes time."""
        before = self._unmatched
        self._unmatched = {
            each.topic_name
            for each in self._node.publishers
            if not each.topic_name.endswith(("/parameter_events", "/diagnostics", "/bond"))
            and self._node.count_subscribers(each.topic_name) > each.get_subscription_count()
        }
        return sorted(before & self._unmatched)
