"""A segmenter's masks, each with its confidence, and their camera's calibration."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.ground.intrinsics import Intrinsics
from rfseg_ros.images.encodings import raw_pixels
from rfseg_ros.ros.class_names import follow_class_names
from rfseg_ros.ros.inputs.camera import stamp_of
from rfseg_ros.ros.inputs.placement import NotYetError

_QUEUE_DEPTH, _MOST_UNPAIRED = 2, 4


class MaskPair(NamedTuple):
    mask: Image
    confidence: Image

    def pixels(self) -> list[Array]:
        for each in self:
            if each.encoding not in ("mono8", "8UC1"):
                raise InputError(f"masks and confidence must be mono8, not {each.encoding[:40]!r}")
        return [np.ascontiguousarray(raw_pixels(each, "mono8")[..., 0]) for each in self]


class Masks:
    """Remapping `segmentation/mask` moves the topics beside it too."""

    def __init__(
        self,
        node: Node,
        receive: Callable[[MaskPair], None],
        receive_names: Callable[[list[str]], None],
    ) -> None:
        self._node, self._receive = node, receive
        self._unpaired: dict[str, dict[int, Image]] = {name: {} for name in MaskPair._fields}
        self._info: CameraInfo | None = None
        self._intrinsics: dict[tuple[int, int, bool], Intrinsics] = {}
        # First, so that new names are taken before masks that arrive with them.
        follow_class_names(node, self.topic, receive_names)
        node.create_subscription(
            CameraInfo, self.topic("camera_info"), self._keep, qos_profile_sensor_data
        )
        for name in MaskPair._fields:
            overridable = QoSOverridingOptions.with_default_policies()
            pair = partial(self._pair, name)
            node.create_subscription(
                Image, self.topic(name), pair, _QUEUE_DEPTH, qos_overriding_options=overridable
            )

    def topic(self, name: str) -> str:
        resolve = partial(self._node.resolve_topic_name, f"segmentation/{name}")
        if name == "mask" or resolve() != resolve(only_expand=True):
            return resolve()
        return f"{self.topic('mask').rpartition('/')[0]}/{name}"

    def intrinsics(self, height: int, width: int, rectified: bool) -> Intrinsics:
        if not self._info:
            raise NotYetError(
                f"there is no calibration on {self.topic('camera_info')}; the camera must publish"
                " camera_info beside its images"
            )
        if (key := (height, width, rectified)) not in self._intrinsics:
            self._intrinsics = {key: Intrinsics.from_camera_info(self._info, *key)}
        return self._intrinsics[key]

    def _keep(self, info: CameraInfo) -> None:
        info.header = Header()
        if info != self._info:
            self._info, self._intrinsics = info, {}

    def _pair(self, name: str, message: Image) -> None:
        stamp, waiting = stamp_of(message), self._unpaired[name]
        waiting[stamp] = message
        if all(stamp in each for each in self._unpaired.values()):
            self._receive(MaskPair(*(each.pop(stamp) for each in self._unpaired.values())))
        elif len(waiting) > _MOST_UNPAIRED:
            del waiting[next(iter(waiting))]
