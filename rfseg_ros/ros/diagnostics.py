"""A node's health, once a second on /diagnostics."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rfseg_ros.errors import DAMAGED, FrameError, InputError
from rfseg_ros.ros.camera import Camera
from rfseg_ros.ros.health import Health, Links
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.settings import NodeSettings

_LEVELS = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnostics:
    def __init__(self, node: Node, health: Health, camera: Camera, values: Parameters) -> None:
        self._node, self._health, self._camera, self._values = node, health, camera, values
        self._clock = Clock(clock_type=ClockType.STEADY_TIME)  # /clock may stand still
        self._outputs = [each for each in node.publishers if each.topic_name != "/parameter_events"]
        self._unmatched: set[str] = set()
        self._logged: set[str] = set()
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
        links = Links(camera.source, camera.publishers > 0, self._mismatch() or camera.mismatch)
        level, summary, values = self._health.report(links, self._values[NodeSettings])
        for problem in {links.mismatch, self._health.flaw} - self._logged - {""}:
            self._node.get_logger().warning(problem)  # once, as it is likely to stay
            self._logged.add(problem)
        status = DiagnosticStatus(
            level=_LEVELS[level],
            name=self._node.get_fully_qualified_name(),
            message=summary,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _mismatch(self) -> str:
        """A subscriber must stay unmatched from one report to the next, as discovery takes time."""
        before, self._unmatched = (
            self._unmatched,
            {
                each.topic_name
                for each in self._outputs
                if self._node.count_subscribers(each.topic_name) > each.get_subscription_count()
            },
        )
        topics = ", ".join(sorted(before & self._unmatched))
        return topics and f"A subscriber's QoS or type does not match {topics}"
