"""A subscription that suits whatever publishes the camera topic."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from rclpy.clock import Clock, ClockType
from rclpy.node import Node, SubscriptionEventCallbacks  # whose own module has moved
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from rfseg_ros.images.encodings import VIDEO_REMEDY, VIDEO_TRANSPORTS, VIDEO_TYPES
from rfseg_ros.recordings.recording import SECOND
from rfseg_ros.ros.diagnostics.health import LOST, Gaps

Frame: TypeAlias = Image | CompressedImage

_POLL_PERIOD = 0.2  # seconds; Humble has no event for a new publisher
_TYPE_NAMES = {Image: "sensor_msgs/msg/Image", CompressedImage: "sensor_msgs/msg/CompressedImage"}
_OUR_OUTPUT = re.compile("/(segmentation|anytime)/(mask|confidence|color|overlay|refinements)")


def stamp_of(message: Frame) -> int:
    """In nanoseconds."""
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def encoding_of(message: Frame) -> str:
    return message.encoding if isinstance(message, Image) else message.format


def raw_topic(node: Node) -> str:
    """Where the camera's uncompressed images would be."""
    return node.resolve_topic_name("image").removesuffix("/compressed")


def describe_mismatch(topic: str, carried: str) -> str:
    reason = "is not an image"
    if carried in _TYPE_NAMES.values():
        reason = "the parameter transport rules out"
    elif carried in VIDEO_TYPES:
        reason = f"is a video stream; {VIDEO_REMEDY}"
    return f"{topic} carries {carried}, which {reason}"


class Camera:
    """Hands the newest message to `receive`; DDS drops those that it has superseded.

    Best effort may lose large frames, and a reliable reader hears nothing from a best-effort
    camera. So this is reliable exactly when all publishers are.
    """

    def __init__(
        self,
        node: Node,
        transport: str,
        receive: Callable[[Frame], None],
        count_missed: Callable[[str, int], None],
    ) -> None:
        self._node, self._receive, self._count_missed = node, receive, count_missed
        self._gaps = Gaps(count_missed)
        self.publishers = 0
        self.mismatch = ""
        """Why a publisher on the topic cannot be heard."""
        self.choose_transport(transport)
        self._subscribe(*(self._offered() or (*self._inputs[0], True)))
        node.create_timer(_POLL_PERIOD, self._follow, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def choose_transport(self, transport: str) -> None:
        """It changes over at its next look at the publishers."""
        given = self._node.resolve_topic_name("image")
        inputs = [(given, Image), (given, CompressedImage)]
        if raw_topic(self._node) == given:
            inputs.insert(1, (f"{given}/compressed", CompressedImage))
        else:
            inputs.reverse()
        unwanted = {"raw": CompressedImage, "compressed": Image}.get(transport)
        self._inputs = [(topic, kind) for topic, kind in inputs if kind is not unwanted]
        """The topics and types that it would read, the preferred first."""

    def other_topics(self) -> list[str]:
        """The image topics that have a publisher, and might be the camera."""
        return [
            topic
            for topic, types in sorted(self._node.get_topic_names_and_types())
            if set(types) & set(_TYPE_NAMES.values())
            and not _OUR_OUTPUT.search(topic)
            and self._node.count_publishers(topic)
        ]

    def _offered(self) -> tuple[str, Any, bool] | None:
        """The first topic and type that has publishers, and whether they are all reliable."""
        self.publishers, self.mismatch = 0, ""
        for topic, kind in self._inputs:
            found = self._node.get_publishers_info_by_topic(topic)
            offers = [
                each.qos_profile.reliability
                for each in found
                if each.topic_type == _TYPE_NAMES[kind]
            ]
            if offers:
                self.publishers, self.mismatch = len(offers), ""
                return topic, kind, ReliabilityPolicy.BEST_EFFORT not in offers
            if found and not self.mismatch:
                self.mismatch = describe_mismatch(topic, found[0].topic_type)
        for topic in (raw_topic(self._node) + each for each in VIDEO_TRANSPORTS):
            if not self.mismatch and (found := self._node.get_publishers_info_by_topic(topic)):
                self.mismatch = describe_mismatch(topic, found[0].topic_type)
        return None

    def _follow(self) -> None:
        offered = self._offered()
        if not offered and self._chosen[:2] not in self._inputs:
            offered = *self._inputs[0], True
        if offered and offered != self._chosen:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(*offered)

    def _subscribe(self, topic: str, kind: Any, reliable: bool) -> None:
        def lost(event: Any) -> None:
            self._count_missed(LOST, event.total_count_change)

        def receive_numbered(message: Frame, info: dict[str, Any]) -> None:
            self._gaps.arrive(info["publication_sequence_number"] if self.publishers == 1 else None)
            self._receive(message)
            self._gaps.rest()

        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1, reliability=policy)
        # DDS reports no loss to a reliable reader, so that goes by numbers, which Humble lacks.
        numbered = reliable and hasattr(Subscription, "CallbackType")
        receive = receive_numbered if numbered else self._receive
        self._gaps.arrive(None)
        # The default ones would warn of a mismatch that `_follow` is about to mend.
        events = SubscriptionEventCallbacks(
            message_lost=None if numbered else lost, use_default_callbacks=False
        )
        self._subscription = self._node.create_subscription(
            kind, topic, receive, qos, event_callbacks=events
        )
        self.topic, self._chosen = topic, (topic, kind, reliable)
        self.source = f"{topic} ({'reliable' if reliable else 'best effort'})"
        self._node.get_logger().info(f"Listening to {self.source}")
