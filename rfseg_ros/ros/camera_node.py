"""What both nodes share: parameters, a camera, diagnostics, and a session with a model."""

import time
from collections.abc import Collection
from typing import Any

from rfseg_ros.forests.model import Model
from rfseg_ros.forests.model_file import describe_use, load_model
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.ignore_mask import IgnoreMask
from rfseg_ros.ros.diagnostics.health import RATE_CAP, Health
from rfseg_ros.ros.diagnostics.reporter import Reporter
from rfseg_ros.ros.diagnostics.status import StatusPublisher
from rfseg_ros.ros.inputs.camera import Camera, Frame, raw_topic, stamp_of
from rfseg_ros.ros.inputs.rate_cap import RateCap
from rfseg_ros.ros.managed_node import ManagedNode
from rfseg_ros.ros.outputs.topics import Outputs
from rfseg_ros.ros.session import Session
from rfseg_ros.ros.transport import advice_on_losses, receive_buffer_limit, users_configuration
from rfseg_ros.settings import NODE_PARAMETERS, CameraSettings, NodeSettings

_TAKEN_BY_A_SESSION = {each.name for each in NODE_PARAMETERS if each.live}


class CameraNode(ManagedNode):
    session: Session[Any] | None = None  # rclpy also destroys a node that failed to start

    def __init__(self, name: str, session_type: type[Session[Any]], **options: Any) -> None:
        super().__init__(name, **options)
        self._session_type, self._rate_cap = session_type, RateCap()
        self._health = Health(advice_on_losses(users_configuration(), receive_buffer_limit()))
        self._outputs: Outputs | None = None
        self._open_session(reload=True)
        # Only now, so that the first frame does not have to wait.
        transport = self._values[NodeSettings].transport
        self._camera = Camera(self, transport, self._receive, self._health.count_dropped)
        reporter = Reporter(self, self._health, self._camera, self._values, self._busy_for)
        StatusPublisher(self, reporter.report)
        self._values.check_for_unused()

    def destroy_node(self) -> None:
        if self.session:
            self.session.close()
        super().destroy_node()

    def _apply_settings(self, names: Collection[str]) -> None:
        if self.session and _TAKEN_BY_A_SESSION.issuperset(names):
            self.session.apply_settings()
        else:
            self._open_session(reload="model" in names)
            self._camera.choose_transport(self._values[NodeSettings].transport)

    def _open_session(self, reload: bool) -> None:
        """All that may fail comes first, so that any old session goes on."""
        settings = self._values[NodeSettings]
        model = load_model(settings.model) if reload else self._model
        if reload:
            self.get_logger().info(describe_use(settings.model, model))
        ignored, decoder = IgnoreMask(settings.ignore_mask), Decoder(self._values[CameraSettings])
        segmenter = self._session_type.prepare(model, self._values, ignored.where)
        # The old session's last mask goes out before the new class names do.
        if self.session:
            self.session.close()
        self._model: Model = model
        self._values.show(
            "class_names", [each.name for each in model.classes], "The model's classes, by id."
        )
        self._outputs = self._outputs or Outputs(self, self._session_type.prefix, raw_topic(self))
        self._outputs.use(model.classes, ignored)
        self.session = self._session_type(
            self, decoder, segmenter, self._outputs, self._values, self._health
        )

    def _busy_for(self) -> float:
        return self.session.busy_for() if self.session else 0

    def _receive(self, message: Frame) -> None:
        settings, session = self._values[NodeSettings], self.session
        if not (session and self.is_active and settings.enabled and session.is_wanted()):
            self._health.count_received(wanted=False)
            return
        self._health.count_received(wanted=True)
        now = self.get_clock().now().nanoseconds
        self._health.staleness.observe(message.data, stamp_of(message), now, settings.input_timeout)
        if self._rate_cap.admits(time.monotonic(), settings.max_rate):
            session.take(message)
        else:
            self._health.count_dropped(RATE_CAP, 1)
