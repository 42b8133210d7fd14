"""Starts the processes of the harness and measures its nodes. Imports no ROS itself."""

import json
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.evaluation.timing import percentiles
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.ros.harness.isolation import isolated_environment
from rfseg_ros.ros.harness.records import BEST, MASK, REFINEMENTS, Records

HARNESS, NODES = "rfseg_ros.ros.harness", "rfseg_ros.ros.main"
_TIMEOUT = 300  # seconds beyond a step's own length: a small board is slow to compile


class Candidate(NamedTuple):
    name: str
    command: list[str]  # a module and its arguments
    topics: list[str]  # the first carries one answer for each frame


class Stream(NamedTuple):
    source: Path
    topic: str
    bit_depth: int
    encoding: str
    rate: float
    frames: int
    loop: int = 0  # hold this many frames in memory and repeat them; 0 reads each as it is due


ECHO_NODE = Candidate("echo node", [HARNESS, "echo_node", "echo"], [MASK])


def parameter_options(**parameters: object) -> list[str]:
    options = ["--ros-args"]
    for name, value in parameters.items():
        options += "-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"
    return options


def nodes_for(name: str) -> list[Candidate]:
    """The nodes that can run the model of this name."""
    model = load_model(name)
    return [
        Candidate(node, [NODES, node, *parameter_options(model=name)], topics)
        for node, topics, suits in [
            ("segmentation_node", [MASK], model.is_realtime),
            ("anytime_node", [BEST, REFINEMENTS], model.refinements > 0),
        ]
        if suits
    ]


def require_ros() -> None:
    for name in "rclpy", "cv_bridge":
        if not find_spec(name):
            raise ModuleNotFoundError(name=name)


def run_harness(
    nodes: Sequence[Candidate], stream: Stream, folder: Path, keep_masks: bool = False
) -> dict[str, dict[str, float]]:
    """Play the stream into all nodes at once, with the `Records` in the new `folder`."""
    require_ros()
    folder.mkdir()
    with ExitStack() as stack:
        processes: list[subprocess.Popen[bytes]] = []

        def start(*arguments: object) -> subprocess.Popen[bytes]:
            processes.append(stack.enter_context(running(*map(str, arguments))))
            return processes[-1]

        topics = [topic for node in nodes for topic in node.topics]
        await_line(start(HARNESS, "subscriber", "listen", folder, keep_masks, *topics), processes)
        await_line(camera := start(HARNESS, "camera", "CameraStandIn", *stream, folder), processes)
        launched, pids = time.monotonic(), [start(*node.command).pid for node in nodes]
        await_line(camera, processes)
        ready, cpu_before = time.monotonic() - launched, {pid: cpu_seconds(pid) for pid in pids}
        await_line(camera, processes, stream.frames / stream.rate)
        costs = [(cpu_seconds(pid) - cpu_before[pid], _peak_megabytes(pid)) for pid in pids]
    report = {}
    for node, (cpu, peak) in zip(nodes, costs, strict=True):
        answers = _summarise(Records(folder), node)
        costs_of_node = {"cpu_ms": 1e3 * cpu / answers["answers"], "peak_mb": peak}
        report[node.name] = {"sent": stream.frames, **answers, **costs_of_node, "ready_s": ready}
    return report


def _summarise(records: Records, node: Candidate) -> dict[str, float]:
    answers = records.arrivals(node.topics[0])
    if not answers:
        raise InputError(f"{node.name} answered no frame")
    frames, _, times, latencies = np.array(answers).T
    summary = {
        "answered": len(set(frames)),
        "answers": len(answers),
        "rate_hz": (len(answers) - 1) / (float(np.ptp(times)) or 1),
        **percentiles(latencies),
    }
    if REFINEMENTS in node.topics:
        refinements = records.arrivals(REFINEMENTS)
        firsts = percentiles([each.latency for each in refinements if each.ordinal == 1])
        summary |= {f"first_{key}": ms for key, ms in firsts.items()}
        summary["refined"] = len({each.frame for each in refinements})
        summary["stages"] = len(refinements) / summary["refined"]
        key = "time to stop max (ms)"
        if stops := [float(each[key]) for each in records.diagnostics() if key in each]:
            summary |= {"stop_typical_ms": float(np.median(stops)), "stop_max_ms": max(stops)}
    return summary


@contextmanager
def running(module: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    environment = {**os.environ, **isolated_environment(), "OPENBLAS_NUM_THREADS": "1"}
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


def await_line(
    speaker: subprocess.Popen[bytes], everyone: list[subprocess.Popen[bytes]], seconds: float = 0
) -> None:
    assert speaker.stdout
    deadline = time.monotonic() + seconds + _TIMEOUT
    while not (select.select([speaker.stdout], [], [], 0.2)[0] and speaker.stdout.readline()):
        if any(process.poll() is not None for process in everyone):
            raise InputError("a ROS process ended early; its message is above")
        if time.monotonic() > deadline:
            raise InputError("the ROS processes do not hear each other; is /dev/shm full?")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_megabytes(pid: int) -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6
