"""What both nodes share: parameters, a model, a camera, outputs and diagnostics."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from rfseg_ros.forests.model_file import load_model
from rfseg_ros.ros.camera import Camera, Frame
from rfseg_ros.ros.diagnostics import Diagnostics
from rfseg_ros.ros.outputs import Outputs
from rfseg_ros.ros.parameters import check_for_unknown, declare_settings
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.settings import MaskSettings, NodeSettings


class CameraNode(Node):
    def __init__(self, name: str, prefix: str, group: type[MaskSettings], **options: Any) -> None:
        super().__init__(name, **options)
        self._settings = declare_settings(self, NodeSettings)
        self._tuning = declare_settings(self, group)
        self._model = load_model(self._settings.model)
        self._outputs = Outputs(self, prefix, self._model.classes, self._tuning.min_confidence)

    def _listen(self, segmenter: BaseSegmenter, receive: Callable[[Frame], None]) -> None:
        """Subscribe, once all parameters are declared and the first frame will not have to wait."""
        check_for_unknown(self)
        segmenter.warm_up()
        self.get_logger().info(f"Using the model {self._settings.model}")
        self._camera = Camera(self, self._settings.transport, receive)
        self._diagnostics = Diagnostics(self, lambda: self._camera.source)
