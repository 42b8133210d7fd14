"""The floor for any Python node: it answers each frame with a blank mask."""

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from rfseg_ros.ros.outputs.image_messages import to_message


def echo() -> Node:
    node = Node("echo_node")
    publisher = node.create_publisher(Image, "segmentation/mask", 2)

    def answer(frame: Image) -> None:
        mask = to_message(np.zeros((frame.height, frame.width), np.uint8), "mono8")
        mask.header = frame.header
        publisher.publish(mask)

    node.create_subscription(Image, "image", answer, 1)
    return node
