"""The topics that a segmentation goes out on."""

from collections.abc import Callable, Sequence

import cv2
from rclpy.node import Node
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.images.drawing import Palette
from rfseg_ros.images.ignore_mask import IgnoreMask
from rfseg_ros.labels import LabelClass
from rfseg_ros.ros.class_names import ClassNamesOutput
from rfseg_ros.ros.outputs.camera_info import ScaledCameraInfo
from rfseg_ros.ros.outputs.publishers import ImageOutput
from rfseg_ros.segmentation.result import Result


class Outputs:
    """All topics under one prefix. An image that nobody subscribes to is not computed."""

    def __init__(self, node: Node, prefix: str, image_topic: str) -> None:
        self._class_names = ClassNamesOutput(node, prefix)
        self._camera_info = ScaledCameraInfo(node, image_topic, f"{prefix}/camera_info")
        self._mask = ImageOutput(node, f"{prefix}/mask", "mono8", "png")
        self._confidence = ImageOutput(node, f"{prefix}/confidence", "mono8", "png")
        self._colour = ImageOutput(node, f"{prefix}/color", "bgr8", "png")
        self._overlay = ImageOutput(node, f"{prefix}/overlay", "bgr8", "jpeg")
        self._images = self._mask, self._confidence, self._colour, self._overlay

    def is_wanted(self) -> bool:
        return any(output.is_wanted() for output in self._images)

    def use(self, classes: Sequence[LabelClass], ignored: IgnoreMask) -> None:
        """Before the first mask. The publishers stay, so no subscriber has to find them again."""
        self._classes, self._palette, self.ignored = classes, Palette(classes), ignored

    def announce(self, min_confidence: float) -> None:
        self._class_names.publish(self._classes, min_confidence)
        self._class_names.await_delivery()  # now, as refinements go out by another way

    def publish(self, header: Header, result: Result, whole_frame: Callable[[], Array]) -> None:
        self._class_names.await_delivery()
        self._camera_info.publish(header, *result.mask.shape)
        self._mask.publish(header, mask := self.ignored.unlabel(result.mask))
        if self._confidence.is_wanted():
            self._confidence.publish(header, self.ignored.zero(result.confidence))
        if self._colour.is_wanted():
            self._colour.publish(header, self._palette.colour(mask))
        if self._overlay.is_wanted():
            if (frame := whole_frame()).shape[:2] != mask.shape:
                frame = cv2.resize(frame, mask.shape[::-1])
            self._overlay.publish(header, self._palette.overlay(frame, mask))
