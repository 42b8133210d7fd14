"""Records each mask's arrival. `records.py` has the layout."""

from collections import Counter
from functools import partial
from pathlib import Path

from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image

from rfseg_ros.ros.harness.records import Arrival, Records


def listen(folder: str, keep_masks: str, *topics: str) -> Node:
    records, keep = Records(Path(folder)), keep_masks == "True"
    node, bridge, silent = Node("subscriber"), CvBridge(), set(topics)
    counts: Counter[tuple[str, int]] = Counter()

    def record(topic: str, message: Image) -> None:
        if not message.header.frame_id:  # the answer to a tiny frame that waits for discovery
            silent.discard(topic)
            if not silent:
                records.all_connected.touch()
            return
        now, frame = node.get_clock().now(), int(message.header.frame_id)
        latency = now - Time.from_msg(message.header.stamp)
        counts[topic, frame] += 1
        seconds = now.nanoseconds / 1e9, latency.nanoseconds / 1e9
        arrival = Arrival(frame, counts[topic, frame], *seconds)
        records.add(topic, arrival, bridge.imgmsg_to_cv2(message) if keep else None)

    def record_diagnostics(message: DiagnosticArray) -> None:
        records.add_diagnostics({each.key: each.value for each in message.status[0].values})

    node.create_subscription(DiagnosticArray, "/diagnostics", record_diagnostics, 10)
    for topic in topics:
        node.create_subscription(Image, topic, partial(record, topic), 50)
    print("started", flush=True)
    return node
