"""What both nodes share: parameters, a model, a camera, outputs and diagnostics."""

import time
from abc import ABC, abstractmethod
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor

from rfseg_ros.forests.model_file import describe_use, load_model
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.exposure import find_flaw
from rfseg_ros.ros.camera import Camera, Frame, decode, glance, is_16_bit, stamp_of
from rfseg_ros.ros.camera_info import ScaledCameraInfo
from rfseg_ros.ros.diagnostics import Diagnostics
from rfseg_ros.ros.health import RATE_CAP, Health
from rfseg_ros.ros.outputs import IgnoreMask, Outputs
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.ros.rate_cap import RateCap
from rfseg_ros.ros.transport import advice_on_losses, receive_buffer_limit, users_configuration
from rfseg_ros.ros.worker import WorkingNode
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import NODE_GROUPS, CameraSettings, MaskSettings, NodeSettings

_INSPECTION_PERIOD = 1.0  # seconds


class CameraNode(WorkingNode, ABC):
    def __init__(
        self,
        name: str,
        prefix: str,
        tuning: type[MaskSettings],
        **options: Any,
    ) -> None:
        super().__init__(name, **options)
        self._prefix, self._tuning = prefix, tuning
        self._values = Parameters(self, *NODE_GROUPS[name])
        settings = self._values[NodeSettings]
        self._model, self._ignored = load_model(settings.model), IgnoreMask(settings.ignore_mask)
        self.get_logger().info(describe_use(settings.model, self._model))
        names = [each.name for each in self._model.classes]
        about = ParameterDescriptor(description="The model's classes, by id.", read_only=True)
        self.declare_parameter("class_names", names, about, ignore_override=True)
        self._outputs = Outputs(self, prefix, self._model.classes, self._ignored)
        self._health = Health(advice_on_losses(users_configuration(), receive_buffer_limit()))
        self._rate_cap, self._next_inspection = RateCap(), 0.0

    def _listen(self, segmenter: BaseSegmenter[Any]) -> None:
        """Subscribe, once the first frame will not have to wait."""
        segmenter.warm_up()
        self._retune()
        settings = self._values[NodeSettings]
        camera = Camera(self, settings.transport, self._receive, self._health.count_dropped)
        if settings.output_scale < 1:
            topic = f"{self._prefix}/camera_info"
            self._outputs.camera_info = ScaledCameraInfo(self, camera.raw_topic, topic)
        self._diagnostics = Diagnostics(self, self._health, camera, self._values)
        self._values.check_for_unused()
        self._values.on_change = self._retune

    def _retune(self) -> None:
        self._outputs.label_info.publish(self._values[self._tuning].min_confidence)

    def _is_wanted(self) -> bool:
        return self._outputs.is_wanted()

    @abstractmethod
    def _take(self, message: Frame) -> None:
        """Answer a frame, now or on another thread."""

    def _receive(self, message: Frame) -> None:
        settings, wanted = self._values[NodeSettings], self._is_wanted()
        self._health.count_received(wanted and settings.enabled)
        if not (wanted and settings.enabled):
            return
        now = self.get_clock().now().nanoseconds
        self._health.staleness.observe(message.data, stamp_of(message), now, settings.input_timeout)
        if self._rate_cap.admits(time.monotonic(), settings.max_rate):
            self._take(message)
        else:
            self._health.count_dropped(RATE_CAP, 1)

    def _glance(self, message: Frame) -> tuple[Array, tuple[int, int]]:
        """A frame for the segmenter, and the shape for its mask."""
        bit_depth = self._values[CameraSettings].bit_depth
        frame, shape = glance(message, bit_depth, self._model.grid.working_size)
        if (now := time.monotonic()) >= self._next_inspection:
            self._next_inspection = now + _INSPECTION_PERIOD
            bits = bit_depth if is_16_bit(message) else None
            self._health.flaw = find_flaw(frame, bits, self._model.in_colour)
        scale = self._values[NodeSettings].output_scale
        height, width = (max(round(side * scale), 1) for side in shape)
        return frame, (height, width)

    def _publish(self, message: Frame, result: Result) -> None:
        self._health.note_blindness(result.blindness, result.blind_share)
        bit_depth = self._values[CameraSettings].bit_depth
        self._outputs.publish(message.header, result, lambda: decode(message, bit_depth))
