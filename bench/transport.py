"""Count the frames that both nodes answer when nobody has configured DDS.

usage: python bench/transport.py [FRAMES [WIDTHxHEIGHT...]]

A camera sends at 30 Hz. The script moves itself into a network namespace that has only loopback.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice, product

import rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.ros.harness.isolation import LOOPBACK_ONLY
from rfseg_ros.ros.harness.runner import cpu_seconds
from rfseg_ros.ros.outputs.image_messages import to_message
from rfseg_ros.ros.player import play

TOPICS = {"segmentation_node": "segmentation/mask", "anytime_node": "anytime/mask"}
POLICIES = ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE
FRAMES, SIZES = 100, ["640x480", "1280x720", "1920x1080"]
RATE = 30  # Hz
SETTLE, DRAIN = 3, 1  # seconds for discovery, and for the last answers


def spin(node: Node, seconds: float) -> None:
    moment = time.monotonic() + seconds
    while (left := moment - time.monotonic()) > 0:
        rclpy.spin_once(node, timeout_sec=left)


def count_answers(
    node: Node, frames: list[Image], count: int, sending: QoSProfile, receiving: QoSProfile
) -> list[int]:
    answers: dict[str, list[Image]] = {topic: [] for topic in TOPICS.values()}
    readers = [
        node.create_subscription(Image, topic, heard.append, receiving)
        for topic, heard in answers.items()
    ]
    camera = node.create_publisher(Image, "image", sending)

    def send(frame: Image) -> None:
        frame.header.stamp = node.get_clock().now().to_msg()
        camera.publish(frame)

    while camera.get_subscription_count() < len(TOPICS):
        spin(node, 0.1)
    spin(node, SETTLE)
    play(((1 / RATE, each) for each in islice(cycle(frames), count)), send, partial(spin, node))
    spin(node, DRAIN)
    node.destroy_publisher(camera)
    for reader in readers:
        node.destroy_subscription(reader)
    return [len(heard) for heard in answers.values()]


def main() -> None:
    if "RFSEG_ISOLATED" not in os.environ:
        os.environ["RFSEG_ISOLATED"] = "1"
        os.execvp(LOOPBACK_ONLY[0], [*LOOPBACK_ONLY, sys.executable, *sys.orig_argv[1:]])
    count = int(sys.argv[1]) if len(sys.argv) > 1 else FRAMES
    rclpy.init()
    node = rclpy.create_node("camera")
    with ExitStack() as stack:
        pids = []
        for name in TOPICS:
            command = [sys.executable, "-m", "rfseg_ros.ros.main", name]
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.terminate)
            pids.append(process.pid)
        print("size", "camera", "subscriber", *TOPICS, "CPU of the first, ms a frame", sep=" | ")
        for size in sys.argv[2:] or SIZES:
            drive = SyntheticStreet(*map(int, size.split("x")))
            frames = [to_message(drive.frame(at)[0], "bgr8") for at in range(5)]
            for policies in product(POLICIES, repeat=2):
                profiles = [QoSProfile(depth=5, reliability=each) for each in policies]
                before = cpu_seconds(pids[0])
                answered = count_answers(node, frames, count, *profiles)
                cpu = f"{1e3 * (cpu_seconds(pids[0]) - before) / count:.1f}"
                print(
                    size, *(each.name for each in policies), *answered, cpu, sep=" | ", flush=True
                )


if __name__ == "__main__":
    main()
