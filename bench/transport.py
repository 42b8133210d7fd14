"""Count the frames that both nodes answer when nobody has configured DDS.

usage: python bench/transport.py [FRAMES [WIDTHxHEIGHT...]]

A camera sends at 30 Hz. The script moves itself into a network namespace that has only loopback.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import product

import rclpy
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.ros.harness.isolation import LOOPBACK_ONLY
from rfseg_ros.ros.harness.runner import cpu_seconds

TOPICS = {"segmentation_node": "segmentation/mask", "anytime_node": "anytime/mask"}
POLICIES = ReliabilityPolicy.BEST_BUDGET, ReliabilityPolicy.RELIABLE
RATE, SETTLE = 30, 3  # Hz, and seconds for discovery


def spin_until(node: Node, moment: float) -> None:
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
    while camera.get_subscription_count() < len(TOPICS):
        spin_until(node, time.monotonic() + 0.1)
    start = time.monotonic() + SETTLE
    for number in range(count):
        spin_until(node, start + number / RATE)
        frame = frames[number % len(frames)]
        frame.header.stamp = node.get_clock().now().to_msg()
        camera.publish(frame)
    spin_until(node, time.monotonic() + 1)
    node.destroy_publisher(camera)
    for reader in readers:
        node.destroy_subscription(reader)
    return [len(heard) for heard in answers.values()]


def main(count: str = "100", *sizes: str) -> None:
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
        for size in sizes or ("640x480", "1280x720", "1920x1080"):
            drive = SyntheticStreet(*map(int, size.split("x")))
            frames = [CvBridge().cv2_to_imgmsg(drive.frame(at)[0], "bgr8") for at in range(5)]
            for policies in product(POLICIES, repeat=2):
                profiles = [QoSProfile(depth=5, reliability=each) for each in policies]
                before = cpu_seconds(pids[0])
                answered = count_answers(node, frames, int(count), *profiles)
                cpu = f"{1e3 * (cpu_seconds(pids[0]) - before) / int(count):.1f}"
                print(
                    size, *(each.name for each in policies), *answered, cpu, sep=" | ", flush=True
                )


if __name__ == "__main__":
    if "RFSEG_ISOLATED" not in os.environ:
        os.environ["RFSEG_ISOLATED"] = "1"
        os.execvp(LOOPBACK_ONLY[0], [*LOOPBACK_ONLY, sys.executable, *sys.argv])
    main(*sys.argv[1:])
