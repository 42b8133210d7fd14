"""Starts the processes of a trial and measures the node. Imports no ROS itself."""

import json
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.evaluation.timing import percentiles
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.images import read_image
from rfseg_ros.ros.trial.confinement import confined_environment

ECHO_NODE = [f"{__package__}.echo_node"]
_PATIENCE = 300  # seconds beyond a step's own length: a small board is slow to compile


def segmentation_node(model: str) -> list[str]:
    return [
        "rfseg_ros.ros.main",
        "--ros-args",
        "-p",
        f"model:={json.dumps(model, ensure_ascii=False)}",
    ]


def require_ros() -> None:
    for name in "rclpy", "cv_bridge":
        if not find_spec(name):
            raise ModuleNotFoundError(name=name)


def run_trial(
    node: list[str], source: Path, rate: float, count: int, masks: Path | None = None
) -> dict[str, float]:
    """Play `count` frames, looping if need be, into the module and arguments `node`.

    Latency runs from just before a frame is published to its mask's arrival.
    """
    require_ros()
    with ExitStack() as stack:
        log = Path(stack.enter_context(TemporaryDirectory()), "arrivals")
        processes: list[subprocess.Popen[bytes]] = []

        def start(*arguments: object) -> subprocess.Popen[bytes]:
            processes.append(stack.enter_context(_running(*map(str, arguments))))
            return processes[-1]

        if masks:
            masks.mkdir()
        _await_line(start(f"{__package__}.subscriber", log, *filter(None, [masks])), processes)
        _await_line(player := start(f"{__package__}.player", source, rate, count, log), processes)
        launched, pid = time.monotonic(), start(*node).pid
        _await_line(player, processes)
        ready, cpu_before = time.monotonic() - launched, _cpu_seconds(pid)
        _await_line(player, processes, count / rate)
        cpu, peak = _cpu_seconds(pid) - cpu_before, _peak_megabytes(pid)
        if not log.stat().st_size:
            raise InputError("the node answered no frame")
        arrivals, latencies = np.loadtxt(log, ndmin=2).T
    return {
        "sent": count,
        "answered": len(arrivals),
        "rate_hz": (len(arrivals) - 1) / (float(np.ptp(arrivals)) or 1),
        **percentiles(latencies),
        "cpu_ms": 1e3 * cpu / len(arrivals),
        "peak_mb": peak,
        "ready_s": ready,
    }


def with_masks(frames: Iterable[Array], masks: Path) -> Iterator[tuple[Array, Array]]:
    """Pair each frame that a trial answered with the mask that arrived."""
    answered = {int(path.stem): path for path in masks.glob("[0-9]*.png")}
    for number, frame in zip(range(max(answered) + 1), frames, strict=False):
        if number in answered:
            yield frame, read_image(answered[number], cv2.IMREAD_UNCHANGED)


@contextmanager
def _running(module: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    environment = {**os.environ, **confined_environment(), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def _await_line(
    speaker: subprocess.Popen[bytes], everyone: list[subprocess.Popen[bytes]], seconds: float = 0
) -> None:
    assert speaker.stdout
    deadline = time.monotonic() + seconds + _PATIENCE
    while not (select.select([speaker.stdout], [], [], 0.2)[0] and speaker.stdout.readline()):
        if any(process.poll() is not None for process in everyone):
            raise InputError("a ROS process ended early; its message is above")
        if time.monotonic() > deadline:
            raise InputError("the ROS processes do not hear each other; is /dev/shm full?")


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid: int) -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6
