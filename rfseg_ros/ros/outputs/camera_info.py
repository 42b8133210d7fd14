"""The camera's calibration, for masks of another size than its frames."""

from copy import deepcopy

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from std_msgs.msg import Header

from rfseg_ros.ros.outputs.publishers import create_publisher


class ScaledCameraInfo:
    def __init__(self, node: Node, image_topic: str, topic: str) -> None:
        self._latest: CameraInfo | None = None
        self._publisher = create_publisher(node, CameraInfo, topic)
        beside_image = f"{image_topic.rpartition('/')[0]}/camera_info"  # as in image_transport
        node.create_subscription(CameraInfo, beside_image, self._keep, qos_profile_sensor_data)

    def _keep(self, message: CameraInfo) -> None:
        if message.width and message.height:
            self._latest = message

    def publish(self, header: Header, height: int, width: int) -> None:
        if self._latest and self._publisher.get_subscription_count():
            message = _scaled(self._latest, height, width)
            message.header = header
            self._publisher.publish(message)


def _scaled(info: CameraInfo, height: int, width: int) -> CameraInfo:
    """With binning and the region of interest worked in. A pixel's centre is a whole number."""
    region = info.roi
    x, y = width / (region.width or info.width), height / (region.height or info.height)
    to_mask = np.array(
        [
            [x, 0, (0.5 - region.x_offset) * x - 0.5],
            [0, y, (0.5 - region.y_offset) * y - 0.5],
            [0, 0, 1],
        ]
    )
    scaled = deepcopy(info)
    scaled.k, scaled.p = (
        (to_mask @ np.reshape(each, (3, -1))).ravel() for each in (info.k, info.p)
    )
    scaled.width, scaled.height, scaled.binning_x, scaled.binning_y = width, height, 0, 0
    scaled.roi = RegionOfInterest()
    return scaled
