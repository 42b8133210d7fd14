"""What both nodes share: parameters, a camera, diagnostics, and a session with a model."""

import time
from typing import Any

from rclpy.node import Node

from rfseg_ros.forests.model_file import describe_use, load_model
from rfseg_ros.images.ignore_mask import IgnoreMask
from rfseg_ros.ros.diagnostics.health import RATE_CAP, Health
from rfseg_ros.ros.diagnostics.reporter import Reporter
from rfseg_ros.ros.inputs.camera import Camera, Frame, raw_topic, stamp_of
from rfseg_ros.ros.inputs.rate_cap import RateCap
from rfseg_ros.ros.outputs.camera_info import ScaledCameraInfo
from rfseg_ros.ros.outputs.topics import Outputs
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.ros.session import Session
from rfseg_ros.ros.transport import advice_on_losses, receive_buffer_limit, users_configuration
from rfseg_ros.settings import NODE_GROUPS, NodeSettings


class CameraNode(Node):
    session: Session[Any] | None = None  # rclpy also destroys a node that failed to start

    def __init__(self, name: str, session_type: type[Session[Any]], **options: Any) -> None:
        super().__init__(name, **options)
        self._session_type, self._rate_cap = session_type, RateCap()
        self._values = Parameters(self, NODE_GROUPS[name], self._apply_settings)
        self._health = Health(advice_on_losses(users_configuration(), receive_buffer_limit()))
        settings = self._values[NodeSettings]
        self._ignored, self._camera_info = IgnoreMask(settings.ignore_mask), None
        if settings.output_scale < 1:
            topic = f"{session_type.prefix}/camera_info"
            self._camera_info = ScaledCameraInfo(self, raw_topic(self), topic)
        self.open_session(settings.model)
        # Only now, so that the first frame does not have to wait.
        camera = Camera(self, settings.transport, self._receive, self._health.count_dropped)
        self._reporter = Reporter(self, self._health, camera, self._values, self._busy_for)
        self._values.check_for_unused()

    def open_session(self, model_name: str) -> None:
        """Answer frames with this model from now on. If it is unusable, any old session goes on."""
        model = load_model(model_name)
        self.get_logger().info(describe_use(model_name, model))
        segmenter = self._session_type.prepare(model, self._values, self._ignored.where)
        self.close_session()
        self._values.show("model", model_name)
        names = [each.name for each in model.classes]
        self._values.show("class_names", names, "The model's classes, by id.")
        prefix = self._session_type.prefix
        outputs = Outputs(self, prefix, model.classes, self._ignored, self._camera_info)
        self.session = self._session_type(self, segmenter, outputs, self._values, self._health)

    def close_session(self) -> None:
        if self.session:
            self.session.close()
        self.session = None

    def destroy_node(self) -> None:
        self.close_session()
        super().destroy_node()

    def _apply_settings(self) -> None:
        if self.session:
            self.session.apply_settings()

    def _busy_for(self) -> float:
        return self.session.busy_for() if self.session else 0

    def _receive(self, message: Frame) -> None:
        settings, session = self._values[NodeSettings], self.session
        if not (session and settings.enabled and session.is_wanted()):
            self._health.count_received(wanted=False)
            return
        self._health.count_received(wanted=True)
        now = self.get_clock().now().nanoseconds
        self._health.staleness.observe(message.data, stamp_of(message), now, settings.input_timeout)
        if self._rate_cap.admits(time.monotonic(), settings.max_rate):
            session.take(message)
        else:
            self._health.count_dropped(RATE_CAP, 1)
