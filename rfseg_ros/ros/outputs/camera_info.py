"""The camera's calibration, for the size of its masks."""

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from std_msgs.msg import Header

from rfseg_ros.errors import InputError
from rfseg_ros.ground.intrinsics import to_image_size
from rfseg_ros.ros.outputs.publishers import create_publisher


def beside(image_topic: str) -> str:
    """Where image_transport has a camera's CameraInfo."""
    return f"{image_topic.rpartition('/')[0]}/camera_info"


class ScaledCameraInfo:
    def __init__(self, node: Node, image_topic: str, topic: str) -> None:
        self._node, self._latest, self._complaint = node, b"", ""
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
        try:
            scaling = to_image_size(info, height, width)
        except InputError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                self._node.get_logger().error(f"Publishing no camera_info, as {error}")
            return
        info.k, info.p = (
            (scaling @ np.reshape(each, (3, -1))).ravel() for each in (info.k, info.p)
        )
        info.width, info.height, info.binning_x, info.binning_y = width, height, 0, 0
        info.header, info.roi = header, RegionOfInterest()
        self._publisher.publish(info)
