"""A segmenter's class names, on label_info. The pip wheels lack its type, and use class_names."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from rfseg_ros.labels import UNLABELED, LabelClass, names_by_id

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_DELIVERY_TIMEOUT = Duration(nanoseconds=500_000_000)


def _vision_msgs() -> Any:
    try:
        from vision_msgs import msg
    except ImportError:
        if os.environ.get("ROS_DISTRO"):  # the pip wheels set none
            raise
        return None
    return msg


class ClassNamesOutput:
    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._types = node, _vision_msgs()
        self._informed = 0  # subscribers
        self._published: tuple[Sequence[LabelClass], float] | None = None
        if self._types:
            self._publisher = node.create_publisher(
                self._types.LabelInfo, f"{prefix}/label_info", LATCHED
            )
        else:
            node.get_logger().warning(
                f"vision_msgs is not installed, so {prefix}/label_info is off"
            )
            self._publisher = node.create_publisher(String, f"{prefix}/class_names", LATCHED)

    def publish(self, classes: Sequence[LabelClass], threshold: float) -> None:
        """If either is new."""
        if (classes, threshold) == self._published:
            return
        self._published, self._informed = (classes, threshold), 0
        if not self._types:
            self._publisher.publish(String(data="\n".join(each.name for each in classes)))
            return
        names = names_by_id(classes).items()
        entries = [self._types.VisionClass(class_id=id_, class_name=name) for id_, name in names]
        message = self._types.LabelInfo(class_map=entries, threshold=threshold)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def await_delivery(self) -> None:
        """Before a mask. Nav2's semantic layer crashes on one that overtakes the names."""
        if (subscribers := self._publisher.get_subscription_count()) > self._informed:
            self._publisher.wait_for_all_acked(_DELIVERY_TIMEOUT)
        self._informed = subscribers


def follow_class_names(
    node: Node, topic_of: Callable[[str], str], receive: Callable[[list[str]], None]
) -> None:
    """`receive` is given the names by id, whenever the segmenter announces them."""

    def unpack(message: Any) -> None:
        names = {
            each.class_id: each.class_name
            for each in message.class_map
            if each.class_id < UNLABELED
        }
        receive([names.get(id_, "") for id_ in range(max(names, default=-1) + 1)])

    if types := _vision_msgs():
        node.create_subscription(types.LabelInfo, topic_of("label_info"), unpack, LATCHED)
    else:
        topic = topic_of("class_names")
        node.create_subscription(
            String, topic, lambda text: receive(text.data.split("\n")), LATCHED
        )
