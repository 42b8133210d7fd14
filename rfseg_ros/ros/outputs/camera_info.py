"""The camera's calibration, for the size of its masks."""

from contextlib import suppress

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from std_msgs.msg import Header

from rfseg_ros.errors import InputError
from rfseg_ros.ground.intrinsics import to_image_size
from rfseg_ros.recordings.recording import is_rectified
from rfseg_ros.ros.outputs.publishers import create_publisher


def beside(image_topic: str) -> str:
    """Where image_transport has a camera's CameraInfo."""
    return f"{image_topic.rpartition('/')[0]}/camera_info"


def rectify(info: CameraInfo) -> CameraInfo:
    """A driver's CameraInfo describes its raw images, even beside rectified ones."""
    info.k, info.r = np.reshape(info.p, (3, 4))[:, :3].ravel(), np.eye(3).ravel()
    info.d = [0.0] * len(info.d)
    return info


class ScaledCameraInfo:
    def __init__(self, node: Node, image_topic: str, topic: str) -> None:
        self._latest, self._is_rectified = b"", is_rectified(image_topic)
        self._publisher = create_publisher(node, CameraInfo, topic)
        # Unpacked only for a subscriber.
        node.create_subscription(
            CameraInfo, beside(image_topic), self._keep, qos_profile_sensor_data, raw=True
        )

    def _keep(self, data: bytes) -> None:
        self._latest = data

    def publish(self, header: Header, height: int, width: int) -> None:
        """With binning and the region of interest worked in."""
        if not (self._latest and self._publisher.get_subscription_count()):
            return
        info = deserialize_message(self._latest, CameraInfo)
        info.header = header
        # One that does not fit goes on as it is, so that its reader can say why.
        with suppress(InputError):
            scaling = to_image_size(info, height, width)
            info.k, info.p = (
                (scaling @ np.reshape(each, (3, -1))).ravel() for each in (info.k, info.p)
            )
            info.width, info.height, info.binning_x, info.binning_y = width, height, 0, 0
            info.roi = RegionOfInterest()
        self._publisher.publish(rectify(info) if self._is_rectified else info)
