"""The simulated vehicle and aircraft, with the real nodes. Imports no ROS itself."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets import synthetic_fields
from rfseg_ros.datasets.course import Course
from rfseg_ros.datasets.synthetic_course import CLASSES, COSTS, MOUNT, examples
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.forests.model_file import save_model
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.ros.harness import flight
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
FIELD_SEEDS, _FIELD_SIDE = range(10_000, 10_012), 640
TREES = 32


def train_for_courses(folder: Path, progress: Progress = quietly) -> str:
    """Returns the path of a quick model, with its costs."""
    write_dataset(folder / "training", CLASSES, examples(TRAINING_SEEDS), ".png")
    return _train(folder, progress, stages=3, costs=COSTS)


def train_for_flights(folder: Path, progress: Progress = quietly) -> str:
    scenes = (synthetic_fields.countryside(seed, _FIELD_SIDE) for seed in FIELD_SEEDS)
    write_dataset(folder / "training", synthetic_fields.CLASSES, scenes, ".png")
    return _train(folder, progress, stages=2, scale=1.0, costs=synthetic_fields.COSTS)


def _train(folder: Path, progress: Progress, **settings: Any) -> str:
    trained = train(folder / "training", trees=TREES, holdout=False, progress=progress, **settings)
    save_model(trained.model, folder / "model.npz")
    return str(folder / "model.npz")


def run_courses(model: str, drive: Drive, folder: Path) -> Iterator[Track]:
    """One set of processes drives them all. The tracks keep their files in `folder`."""
    segmenters = nodes_for(model)
    topics = [each.topics[0] for each in segmenters]
    vehicle = ["vehicle", "Vehicle", json.dumps(drive._asdict()), str(folder), *topics]
    driver = [NODES, "driver_node", *parameter_options(speed=SPEED, radius=RADIUS)]
    ground = parameter_options(model=model, camera_mount=MOUNT)
    ground += "-r", f"segmentation/mask:={topics[0]}"
    with _simulating(vehicle, [*(each.command for each in segmenters), driver], ground) as wait:
        for seed in drive.seeds:
            wait(drive.frames)
            yield Track(Course(seed, drive.length), folder).load()


def run_flights(
    model: str, picture: Array, flights: Sequence[flight.Flight], folder: Path, costs: str = ""
) -> Iterator[flight.FlightLog]:
    """Over a BGR `picture` of the ground, through the real-time node."""
    np.save(folder / "ground.npy", picture)
    aircraft = [
        "aircraft",
        "Aircraft",
        json.dumps(flights),
        str(folder / "ground.npy"),
        str(folder),
    ]
    segmenter = [NODES, "segmentation_node", *parameter_options(model=model)]
    ground = parameter_options(
        model=model,
        costs=costs,
        camera_mount=flight.MOUNT,
        landing_radius=flight.LANDING_RADIUS,
        input_timeout=60.0,  # real seconds, so that a busy machine withdraws no site
        **flight.PARAMETERS,
    )
    with _simulating(aircraft, [segmenter], ground) as wait:
        for each in flights:
            wait(each.frames)
            yield flight.FlightLog(each, folder)


@contextmanager
def _simulating(
    simulator: list[str], nodes: list[list[str]], ground_options: list[str]
) -> Iterator[Callable[[float], None]]:
    """Gives a function that waits for the end of a journey, which takes about so many seconds."""
    require_ros()
    with ExitStack() as stack:
        processes = [stack.enter_context(running(HARNESS, *simulator))]

        def start(*command: str) -> None:
            options = "-p", "use_sim_time:=true", "--log-level", "error"
            processes.append(stack.enter_context(running(*command, *options)))

        for command in nodes:
            start(*command)
        await_line(processes[0], processes)  # before masks flow, ground_node would report an error
        start(NODES, "ground_node", *ground_options)
        yield partial(await_line, processes[0], processes)
