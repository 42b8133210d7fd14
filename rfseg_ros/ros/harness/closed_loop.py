"""The simulated vehicle, steered through the real nodes. Imports no ROS itself."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen

from rfseg_ros.datasets.course import Course
from rfseg_ros.datasets.synthetic_course import CLASSES, COSTS, MOUNT, examples
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.forests.model_file import save_model
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.ros.harness.runner import (
    HARNESS,
    NODES,
    await_line,
    nodes_for,
    parameter_options,
    require_ros,
    running,
)
from rfseg_ros.ros.harness.track import RADIUS, SPEED, Drive, Track
from rfseg_ros.training.train import train

TRAINING_SEEDS = range(10_000, 10_060)  # none of these courses is driven
TREES = 32


def train_for_courses(folder: Path, progress: Progress = quietly) -> str:
    """Returns the path of a quick model, with its costs."""
    write_dataset(folder / "training", CLASSES, examples(TRAINING_SEEDS), ".png")
    trained = train(
        folder / "training", stages=3, trees=TREES, costs=COSTS, holdout=False, progress=progress
    )
    save_model(trained.model, folder / "model.npz")
    return str(folder / "model.npz")


def run_courses(model: str, drive: Drive, folder: Path) -> Iterator[Track]:
    """One set of processes drives them all. The tracks keep their files in `folder`."""
    require_ros()
    segmenters = nodes_for(model)
    topics = [each.topics[0] for each in segmenters]
    with ExitStack() as stack:
        processes: list[Popen[bytes]] = []

        def start(*command: str) -> Popen[bytes]:
            options = "-p", "use_sim_time:=true", "--log-level", "error"
            processes.append(stack.enter_context(running(*command, *options)))
            return processes[-1]

        arguments = json.dumps(drive._asdict()), str(folder), *topics
        vehicle = stack.enter_context(running(HARNESS, "vehicle", "Vehicle", *arguments))
        processes.append(vehicle)
        for each in segmenters:
            start(*each.command)
        start(NODES, "driver_node", *parameter_options(speed=SPEED, radius=RADIUS))
        await_line(vehicle, processes)  # before masks flow, ground_node would report an error
        ground = parameter_options(model=model, camera_mount=MOUNT)
        start(NODES, "ground_node", *ground, "-r", f"segmentation/mask:={topics[0]}")
        for seed in drive.seeds:
            await_line(vehicle, processes, seconds=drive.frames)
            yield Track(Course(seed, drive.length), folder).load()
