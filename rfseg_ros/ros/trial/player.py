"""Publishes a recording as a camera would: `player INPUT RATE COUNT LOG`.

Each frame carries its number as `frame_id`. Lines on standard output tell the trial how far it is.
"""

import sys
import time
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
from cv_bridge import CvBridge
from rclpy.node import Node
from sensor_msgs.msg import Image

from rfseg_ros.media.recording import Recording
from rfseg_ros.ros.main import run_node

_GRACE = 0.5  # seconds for the last mask to arrive


def play(source: Path, rate: float, count: int, log: Path) -> Node:
    node, bridge = Node("player"), CvBridge()
    publisher = node.create_publisher(Image, "image", 5)
    print("started", flush=True)
    # Discovery takes its time, so probe until the subscriber has heard an answer.
    while not log.exists():
        publisher.publish(bridge.cv2_to_imgmsg(np.zeros((8, 8, 3), np.uint8), "bgr8"))
        time.sleep(0.02)
    print("connected", flush=True)
    start = time.monotonic() + 0.1

    def wait_until(frames: float) -> None:
        time.sleep(max(start + frames / rate - time.monotonic(), 0))

    looped = chain.from_iterable(repeat(Recording(source)))
    for number, frame in enumerate(islice(looped, count)):
        message = bridge.cv2_to_imgmsg(frame, "bgr8")
        message.header.frame_id = str(number)
        wait_until(number)
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)
        wait_until(number + 0.3)  # leave the cores to the node before decoding the next frame
    time.sleep(_GRACE)
    print("finished", flush=True)
    return node


if __name__ == "__main__":
    source, rate, count, log = sys.argv[1:]
    sys.exit(run_node("player", lambda: play(Path(source), float(rate), int(count), Path(log))))
