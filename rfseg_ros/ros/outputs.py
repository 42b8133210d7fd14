"""The topics that a segmentation goes out on."""

from collections.abc import Sequence
from typing import Any

from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import UNLABELED, LabelClass
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.colouring import Palette
from rfseg_ros.segmentation.result import Result

QUEUE_DEPTH = 2


def create_publisher(node: Node, kind: Any, topic: str, depth: int) -> Any:
    overridable = QoSOverridingOptions.with_default_policies()
    try:
        return node.create_publisher(kind, topic, depth, qos_overriding_options=overridable)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot publish {topic}: {error}") from error


class ImageOutput:
    """One image, raw and compressed."""

    def __init__(
        self, node: Node, topic: str, encoding: str, compression: str, depth: int = QUEUE_DEPTH
    ) -> None:
        self._bridge, self._encoding, self._compression = CvBridge(), encoding, compression
        self._raw = create_publisher(node, Image, topic, depth)
        # From the resolved name, so that one remapping moves both.
        compressed_topic = f"{node.resolve_topic_name(topic)}/compressed"
        self._compressed = create_publisher(node, CompressedImage, compressed_topic, depth)

    def is_wanted(self) -> bool:
        return bool(self._raw.get_subscription_count() or self._compressed.get_subscription_count())

    def publish(self, header: Header, image: Array) -> None:
        if self._raw.get_subscription_count():
            message = self._bridge.cv2_to_imgmsg(image, self._encoding)
            message.header = header
            self._raw.publish(message)
        if self._compressed.get_subscription_count():
            message = self._bridge.cv2_to_compressed_imgmsg(image, self._compression)
            message.header = header
            message.format = f"{self._encoding}; {self._compression} compressed {self._encoding}"
            self._compressed.publish(message)


class Outputs:
    """All topics under one prefix. An image that nobody subscribes to is not computed."""

    def __init__(
        self, node: Node, prefix: str, classes: Sequence[LabelClass], min_confidence: float
    ) -> None:
        _publish_label_info(node, f"{prefix}/label_info", classes, min_confidence)
        self._palette = Palette(classes)
        self._mask = ImageOutput(node, f"{prefix}/mask", "mono8", "png")
        self._confidence = ImageOutput(node, f"{prefix}/confidence", "mono8", "png")
        self._colour = ImageOutput(node, f"{prefix}/color", "bgr8", "png")
        self._overlay = ImageOutput(node, f"{prefix}/overlay", "bgr8", "jpeg")

    def is_wanted(self) -> bool:
        outputs = self._mask, self._confidence, self._colour, self._overlay
        return any(output.is_wanted() for output in outputs)

    def publish(self, header: Header, frame: Array, result: Result) -> None:
        self._mask.publish(header, result.mask)
        if self._confidence.is_wanted():
            self._confidence.publish(header, result.confidence)
        if self._colour.is_wanted():
            self._colour.publish(header, self._palette.colour(result.mask))
        if self._overlay.is_wanted():
            self._overlay.publish(header, self._palette.overlay(frame, result.mask))


def _publish_label_info(
    node: Node, topic: str, classes: Sequence[LabelClass], threshold: float
) -> None:
    try:
        from vision_msgs.msg import LabelInfo, VisionClass
    except ImportError:
        node.get_logger().warning(f"vision_msgs is not installed, so {topic} is off")
        return
    # Nav2's layer gives no cost to an id that is missing here, so 255 is listed too.
    names = {**dict(enumerate(each.name for each in classes)), UNLABELED: "unlabeled"}
    message = LabelInfo(
        class_map=[VisionClass(class_id=id_, class_name=name) for id_, name in names.items()],
        threshold=threshold,
    )
    message.header.stamp = node.get_clock().now().to_msg()
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(LabelInfo, topic, latched).publish(message)
