"""Publishes a recording as a camera would: `player INPUT RATE COUNT LOOP FOLDER`.

Each frame carries its number as `frame_id`. Lines on standard output tell the trial how far it is.
"""

import sys
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from cv_bridge import CvBridge
from rclpy.node import Node
from sensor_msgs.msg import Image

from rfseg_ros.media.recording import Recording
from rfseg_ros.ros.main import run_node
from rfseg_ros.ros.trial.records import Records

_GRACE = 0.5  # seconds for the last mask to arrive


def play(source: Path, rate: float, count: int, loop: int, records: Records) -> Node:
    node, bridge = Node("player"), CvBridge()
    publisher = node.create_publisher(Image, "image", 5)
    messages = (bridge.cv2_to_imgmsg(frame, "bgr8") for frame in Recording(source))
    stream = cycle(list(islice(messages, loop))) if loop else messages
    print("started", flush=True)
    # Discovery takes its time, so probe until the subscriber has heard every node.
    while not records.all_connected.exists():
        publisher.publish(bridge.cv2_to_imgmsg(np.zeros((8, 8, 3), np.uint8), "bgr8"))
        time.sleep(0.02)
    print("connected", flush=True)
    start = time.monotonic() + 0.1

    def wait_until(frames: float) -> None:
        time.sleep(max(start + frames / rate - time.monotonic(), 0))

    for number, message in enumerate(islice(stream, count)):
        message.header.frame_id = str(number)
        wait_until(number)
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)
        wait_until(number + 0.3)  # leave the cores to the nodes before decoding the next frame
    time.sleep(_GRACE)
    print("finished", flush=True)
    return node


if __name__ == "__main__":
    source, rate, count, loop, folder = sys.argv[1:]
    plan = Path(source), float(rate), int(count), int(loop), Records(Path(folder))
    sys.exit(run_node("player", lambda: play(*plan)))
