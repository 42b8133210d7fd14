"""The topics that a segmentation goes out on."""

from collections.abc import Callable, Sequence

import cv2
from rclpy.node import Node
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.images.drawing import Palette
from rfseg_ros.images.ignore_mask import IgnoreMask
from rfseg_ros.labels import LabelClass
from rfseg_ros.ros.outputs.camera_info import ScaledCameraInfo
from rfseg_ros.ros.outputs.publishers import ImageOutput, LabelInfoOutput
from rfseg_ros.segmentation.result import Result


class Outputs:
    """All topics under one prefix. An image that nobody subscribes to is not computed."""

    def __init__(
        self,
        node: Node,
        prefix: str,
        classes: Sequence[LabelClass],
        ignored: IgnoreMask,
        camera_info: ScaledCameraInfo | None,
    ) -> None:
        self.label_info = LabelInfoOutput(node, f"{prefix}/label_info", classes)
        self._camera_info = camera_info
        self._palette, self.ignored = Palette(classes), ignored
        self._mask = ImageOutput(node, f"{prefix}/mask", "mono8", "png")
        self._confidence = ImageOutput(node, f"{prefix}/confidence", "mono8", "png")
        self._colour = ImageOutput(node, f"{prefix}/color", "bgr8", "png")
        self._overlay = ImageOutput(node, f"{prefix}/overlay", "bgr8", "jpeg")
        self._images = self._mask, self._confidence, self._colour, self._overlay

    def is_wanted(self) -> bool:
        return any(output.is_wanted() for output in self._images)

    def close(self) -> None:
        self.label_info.close()
        for output in self._images:
            output.close()

    def publish(self, header: Header, result: Result, whole_frame: Callable[[], Array]) -> None:
        self._mask.publish(header, mask := self.ignored.unlabel(result.mask))
        if self._confidence.is_wanted():
            self._confidence.publish(header, self.ignored.zero(result.confidence))
        if self._camera_info:
            self._camera_info.publish(header, *mask.shape)
        if self._colour.is_wanted():
            self._colour.publish(header, self._palette.colour(mask))
        if self._overlay.is_wanted():
            if (frame := whole_frame()).shape[:2] != mask.shape:
                frame = cv2.resize(frame, mask.shape[::-1])
            self._overlay.publish(header, self._palette.overlay(frame, mask))
