"""Records each mask's arrival: `subscriber LOG [FOLDER]`, with the masks kept in FOLDER."""

import sys
from pathlib import Path

from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image

from rfseg_ros.media.images import write_image
from rfseg_ros.ros.main import run_node


def listen(log: Path, folder: Path | None = None) -> Node:
    node, bridge = Node("subscriber"), CvBridge()

    def record(message: Image) -> None:
        if not message.header.frame_id:  # the answer to the player's probe
            log.touch()
            return
        now = node.get_clock().now()
        latency = now - Time.from_msg(message.header.stamp)
        if folder:
            write_image(folder / f"{message.header.frame_id}.png", bridge.imgmsg_to_cv2(message))
        with log.open("a") as file:
            print(now.nanoseconds / 1e9, latency.nanoseconds / 1e9, file=file)

    node.create_subscription(Image, "segmentation/mask", record, 10)
    print("started", flush=True)
    return node


if __name__ == "__main__":
    sys.exit(run_node("subscriber", lambda: listen(*map(Path, sys.argv[1:]))))
