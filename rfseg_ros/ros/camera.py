"""A subscription that suits whatever publishes the camera topic."""

from collections.abc import Callable
from typing import TypeAlias

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.encodings import decode_compressed, decode_raw

Frame: TypeAlias = Image | CompressedImage

_POLL_PERIOD = 0.2  # seconds; Humble has no event for a new publisher


def decode(message: Frame) -> Array:
    return decode_raw(message) if isinstance(message, Image) else decode_compressed(message)


class Camera:
    """Hands the newest message to `receive`; DDS drops those that it has overtaken.

    Best effort loses most large frames, and a reliable reader hears nothing from a best-effort
    camera. So this is reliable exactly when all publishers are.
    """

    def __init__(self, node: Node, transport: str, receive: Callable[[Frame], None]) -> None:
        self._node, self._receive = node, receive
        given = node.resolve_topic_name("image")
        raw = given.removesuffix("/compressed")
        if raw != given:
            transport = "compressed"
        self._topics = {raw: Image} if transport != "compressed" else {}
        if transport != "raw":
            self._topics[f"{raw}/compressed"] = CompressedImage
        self._subscribe(*(self._offered() or (next(iter(self._topics)), True)))
        node.create_timer(_POLL_PERIOD, self._follow, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _offered(self) -> tuple[str, bool] | None:
        """The first topic that has publishers, and whether they are all reliable."""
        for topic in self._topics:
            if publishers := self._node.get_publishers_info_by_topic(topic):
                offers = {each.qos_profile.reliability for each in publishers}
                return topic, ReliabilityPolicy.BEST_EFFORT not in offers
        return None

    def _follow(self) -> None:
        offered = self._offered()
        if offered and offered != self._chosen:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(*offered)

    def _subscribe(self, topic: str, reliable: bool) -> None:
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1, reliability=policy)
        kind = self._topics[topic]
        self._subscription = self._node.create_subscription(kind, topic, self._receive, qos)
        self._chosen = topic, reliable
        self.source = f"{topic} ({'reliable' if reliable else 'best effort'})"
        self._node.get_logger().info(f"Listening to {self.source}")
