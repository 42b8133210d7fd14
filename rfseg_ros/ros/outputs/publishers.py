"""Publishers of images."""

from typing import Any

import numpy as np
from rclpy.node import Node, PublisherEventCallbacks  # whose own module has moved
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.ros.outputs.image_messages import to_compressed_message, to_message

QUEUE_DEPTH = 2


def create_publisher(node: Node, kind: Any, topic: str, depth: int = QUEUE_DEPTH) -> Any:
    try:
        return node.create_publisher(
            kind,
            topic,
            depth,
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            # The executor would poll each for every frame. Diagnostics report mismatches instead.
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot publish {topic}: {error}") from error


class ImageOutput:
    """One image, raw and compressed."""

    def __init__(
        self, node: Node, topic: str, encoding: str, compression: str, depth: int = QUEUE_DEPTH
    ) -> None:
        self._encoding, self._compression = encoding, compression
        self._node, self._message = node, Image()
        self._raw = create_publisher(node, Image, topic, depth)
        # From the resolved name, so that one remapping moves both.
        compressed_topic = f"{node.resolve_topic_name(topic)}/compressed"
        self._compressed = create_publisher(node, CompressedImage, compressed_topic, depth)

    def is_wanted(self) -> bool:
        return bool(self._raw.get_subscription_count() or self._compressed.get_subscription_count())

    def publish(self, header: Header, image: Array) -> None:
        if self._raw.get_subscription_count():
            self._fill(image)
            self._message.header = header
            self._raw.publish(self._message)
        if self._compressed.get_subscription_count():
            message = to_compressed_message(image, self._encoding, self._compression)
            message.header = header
            self._compressed.publish(message)

    def close(self) -> None:
        self._node.destroy_publisher(self._raw)
        self._node.destroy_publisher(self._compressed)

    def _fill(self, image: Array) -> None:
        """Publishing copies a message, so one serves all images of a size, with one copy less."""
        if (self._message.height, self._message.width) == image.shape[:2]:
            np.frombuffer(self._message.data, np.uint8).reshape(image.shape)[:] = image
        else:
            self._message = to_message(image, self._encoding)
