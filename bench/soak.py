"""Run the nodes long and hard, over shared memory alone, and print what docs/results.md reports.

usage: python bench/soak.py [MINUTES [STARTS]]

The exit code is 1 if a check fails.
"""

import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, takewhile
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2

from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.ros.harness.isolation import isolated_environment
from rfseg_ros.ros.outputs.image_messages import to_message
from rfseg_ros.ros.player import play

TOPICS = {"segmentation_node": "segmentation/mask", "anytime_node": "anytime/mask"}
GROUND, SPEED = "ground_node", 2.0  # metres a second
MINUTES, STARTS = 30, 100
RATE, CAMERA_LIFE, BAD_EVERY = 30, 20, 50  # Hz, seconds, frames
WARM_UP, MOST_GROWTH_MB = 0.1, 5  # a share of the run
OVERLOAD, SECONDS_A_LOAD, MOST_PROCESSING_TIMES = 10, 10, 3
TIMEOUT = 120  # seconds
PYTHON_START = 0.3  # seconds, before which no program can handle a signal


class Rig:
    """A camera, and a subscriber that notes the age of each mask."""

    def __init__(self) -> None:
        self.node, self.executor = rclpy.create_node("soak"), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.ages: dict[str, list[float]] = defaultdict(list)
        self.latencies: list[float] = []
        for name, topic in TOPICS.items():
            self.node.create_subscription(Image, topic, partial(self._note_age, name), 10)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_latency, 10)
        self.camera = self.node.create_publisher(Image, "image", 1)
        self.node.create_subscription(
            OccupancyGrid, "ground/grid", partial(self._note_age, GROUND), 10
        )
        for kind, topic in (LaserScan, "ground/scan"), (PointCloud2, "ground/points"):
            self.node.create_subscription(kind, topic, lambda _: None, 1, raw=True)
        self._calibration = self.node.create_publisher(CameraInfo, "camera_info", 1)
        self._odometry, self._start = self.node.create_publisher(Odometry, "odom", 1), time.time()

    def restart_camera(self, reliable: bool) -> None:
        self.node.destroy_publisher(self.camera)
        self._spin(0.5)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1, reliability=policy)
        self.camera = self.node.create_publisher(Image, "image", qos)

    def play(self, messages: list[Image], rate: float, seconds: float) -> int:
        end = time.monotonic() + seconds
        in_time = takewhile(lambda _: time.monotonic() < end, cycle(messages))
        return play(((1 / rate, each) for each in in_time), self._send, self._spin)

    def play_until(self, messages: list[Image], is_done: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not is_done():
            if time.monotonic() > deadline:
                raise SystemExit(f"a node has been silent for {TIMEOUT} s")
            self.play(messages, RATE, 0.1)

    def await_answers(self, messages: list[Image], names: list[str]) -> None:
        self.ages.clear()
        self.play_until(messages, lambda: all(self.ages[name] for name in names))
        self.ages.clear()

    def _send(self, message: Image) -> None:
        message.header.stamp = self.node.get_clock().now().to_msg()
        matrix = [768.0, 0.0, 479.5, 0.0, 768.0, 359.5, 0.0, 0.0, 1.0]
        self._calibration.publish(CameraInfo(width=960, height=720, k=matrix))
        odometry = Odometry(header=message.header)
        odometry.pose.pose.position.x = SPEED * (time.time() - self._start)
        self._odometry.publish(odometry)
        self.camera.publish(message)

    def _spin(self, seconds: float) -> None:
        """At least once, so that a camera that is behind still hears answers."""
        moment = time.monotonic() + seconds
        self.executor.spin_once(timeout_sec=0)
        while (left := moment - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left)

    def _note_age(self, name: str, mask: Image) -> None:
        stamp = mask.header.stamp.sec + mask.header.stamp.nanosec / 1e9
        self.ages[name].append(1e3 * (time.time() - stamp))

    def _note_latency(self, report: DiagnosticArray) -> None:
        values = [] if GROUND in report.status[0].name else report.status[0].values
        self.latencies += [float(each.value) for each in values if each.key == "latency p50 (ms)"]


@contextmanager
def running(name: str, *parameters: str, how: int = signal.SIGINT) -> Iterator[int]:
    """Yields the process id. A node that does not end cleanly ends the soak."""
    settings = [word for each in parameters for word in ("-p", each)]
    command = [sys.executable, "-m", "rfseg_ros.ros.main", name, "--ros-args", *settings]
    with TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as node:
        try:
            yield node.pid
        finally:
            died = node.poll() is not None
            node.send_signal(how)
        code = node.wait()
        log.seek(0)
        if "Traceback" in (text := log.read()) or code or died:
            raise SystemExit(f"{name} ended with {code}:\n{text}")


def render(width: int, height: int, frames: int = 10) -> list[Image]:
    drive = SyntheticStreet(width, height)
    return [to_message(drive.frame(step / 3)[0], "bgr8") for step in range(frames)]


def megabytes(pid: int) -> float:
    [kibibytes] = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def endure(rig: Rig, minutes: float) -> bool:
    good = render(960, 720, BAD_EVERY)
    bad = [Image(), Image(encoding="32FC1"), Image(encoding="bgr8", width=9, height=9, step=27)]
    messages, sent, memory = [each for one in bad for each in (*good, one)], 0, []
    nodes = {**{name: [] for name in TOPICS}, GROUND: ["camera_mount:=[0, 0, 2, 0, 0, 0]"]}
    with ExitStack() as stack:
        pids = [stack.enter_context(running(name, *nodes[name])) for name in nodes]
        rig.await_answers(good, list(nodes))
        for life in range(max(round(minutes * 60 / CAMERA_LIFE), 2)):
            rig.restart_camera(reliable=life % 2 == 0)
            sent += rig.play(messages, RATE, CAMERA_LIFE)
            memory.append(list(map(megabytes, pids)))
    warm = np.array(memory[int(WARM_UP * len(memory)) :])
    for name, sizes in zip(nodes, warm.T, strict=True):
        print(
            f"{name}: {len(rig.ages[name])} answers to {sent} frames from {len(memory)} cameras;"
            f" {sizes[0]:.1f} MB after warm-up, {sizes.max():.1f} at most, {sizes[-1]:.1f} at last"
        )
    return bool((warm.max(axis=0) - warm[0] < MOST_GROWTH_MB).all())


def overload(rig: Rig, name: str, *parameters: str) -> bool:
    """The settings are slow and the frames small, so that the camera can send that fast."""
    messages = render(320, 240)
    with running(name, *parameters):
        rig.restart_camera(reliable=True)
        rig.await_answers(messages, [name])
        rig.latencies.clear()
        rig.play(messages, 5, SECONDS_A_LOAD)
        rig.play_until(messages, lambda: rig.ages[name] and rig.latencies)
        unloaded, processing = median(rig.ages.pop(name)), median(rig.latencies)
        sent = rig.play(messages, OVERLOAD * 1e3 / processing, SECONDS_A_LOAD)
        rig.play_until(messages, lambda: rig.ages[name])
    p50, p99 = np.percentile(rig.ages[name], [50, 99])
    print(
        f"{name}: processing {processing:.1f} ms, age {unloaded:.1f} ms unloaded;"
        f" at {sent / SECONDS_A_LOAD:.0f} Hz, {len(rig.ages[name]) / SECONDS_A_LOAD:.0f} answers"
        f" a second of age {p50:.1f} ms, p99 {p99:.1f}"
    )
    return bool(p99 <= unloaded + MOST_PROCESSING_TIMES * processing)


def start_and_stop(rig: Rig, starts: int) -> None:
    """Each is stopped at a random moment of its start-up or its first second of work."""
    messages, chance = render(320, 240), random.Random(0)
    for number in range(starts):
        with running([*TOPICS][number % 2], how=chance.choice([signal.SIGINT, signal.SIGTERM])):
            rig.play(messages, RATE, chance.uniform(PYTHON_START, 2.5))
    print(f"{starts} starts and stops, all clean")


def main() -> int:
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else MINUTES
    starts = int(sys.argv[2]) if len(sys.argv) > 2 else STARTS
    os.environ.update(isolated_environment())
    rclpy.init()
    rig = Rig()
    passed = [
        overload(rig, "segmentation_node", "stages:=5"),
        # Held to one level, or it would keep up by refining less.
        overload(rig, "anytime_node", "model:=street-context", "deadline_ms:=0.001"),
        endure(rig, minutes) if minutes else True,
    ]
    start_and_stop(rig, starts)
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
