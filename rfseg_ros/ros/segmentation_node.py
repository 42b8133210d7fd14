"""The real-time node: one mask for each camera frame."""

import time
from dataclasses import asdict

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.ros.camera import Camera, decode
from rfseg_ros.ros.diagnostics import Diagnostics
from rfseg_ros.ros.outputs import Outputs
from rfseg_ros.ros.parameters import check_for_unknown, declare_settings
from rfseg_ros.segmentation.segmenter import Segmenter
from rfseg_ros.settings import NodeSettings, SegmenterSettings

_MAX_GAP_NS = 500_000_000  # frames further apart share no labels


class SegmentationNode(Node):
    def __init__(self) -> None:
        super().__init__("segmentation_node")
        settings = declare_settings(self, NodeSettings)
        tuning = declare_settings(self, SegmenterSettings)
        model = load_model(settings.model)
        self._outputs = Outputs(self, "segmentation", model.classes, tuning.min_confidence)
        check_for_unknown(self)

        self._segmenter = Segmenter(model, **asdict(tuning))
        self._segmenter.warm_up()
        self.get_logger().info(f"Using the model {settings.model}")
        self._last_stamp = 0

        self._camera = Camera(self, settings.transport, self._on_frame)
        self._diagnostics = Diagnostics(self, lambda: self._camera.source)

    def _on_frame(self, message: Image | CompressedImage) -> None:
        start = time.perf_counter()
        self._diagnostics.count_received()
        if not self._outputs.is_wanted():
            self._segmenter.reset()
            return
        stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        if not 0 <= stamp - self._last_stamp <= _MAX_GAP_NS:
            self._segmenter.reset()
        self._last_stamp = stamp
        try:
            frame = decode(message)
            result = self._segmenter.segment(frame)
        except InputError as error:
            self._segmenter.reset()
            self._diagnostics.count_dropped(str(error))
            return
        self._outputs.publish(message.header, frame, result)
        seconds = time.perf_counter() - start
        self._diagnostics.count_processed(seconds, self._segmenter.classified_share)
