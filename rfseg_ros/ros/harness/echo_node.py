"""The floor for any Python node: it answers each frame with a blank mask through cv_bridge."""

import numpy as np
from cv_bridge import CvBridge
from rclpy.node import Node
from sensor_msgs.msg import Image


def echo() -> Node:
    node, bridge = Node("echo_node"), CvBridge()
    publisher = node.create_publisher(Image, "segmentation/mask", 2)

    def answer(frame: Image) -> None:
        mask = bridge.cv2_to_imgmsg(np.zeros((frame.height, frame.width), np.uint8), "mono8")
        mask.header = frame.header
        publisher.publish(mask)

    node.create_subscription(Image, "image", answer, 1)
    return node
