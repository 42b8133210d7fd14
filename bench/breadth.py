"""Time the library, the commands and the nodes over frame sizes, class counts and methods.

usage: python bench/breadth.py CAMVID FOLDER [library|commands|nodes ...]

Models and footage are kept in FOLDER. The models learn from a few of CamVid's training images, with
classes merged or split. The footage zooms into some of its test images, with cuts between them.
"""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from rfseg_ros.process import run_program

if TYPE_CHECKING:
    from rfseg_ros.arrays import Array

SIZES = (320, 240), (640, 480), (960, 720), (1920, 1080), (3840, 2160)
MODELS = list(product(["boosted", "quadtree", "context"], [2, 11, 40]))
USUAL_SIZE, USUAL_MODEL = (960, 720), ("boosted", 11)
TRAINING_IMAGES, SCENES, FRAMES_A_SCENE = 20, 3, 10
TRAINING_OPTIONS = ["--no-holdout"]
ROAD = 3
NODE_RATE, NODE_FRAMES = 10.0, 50
SETTINGS = {"context": {"stride": 4}}  # as it would run on a camera


def relabel(image: Array, labels: Array, classes: int) -> Array:
    """Road against the rest; CamVid's own; or those split in four by the brightness around."""
    import cv2
    import numpy as np

    if classes == 11:
        return labels
    quarter = np.digitize(cv2.blur(image[..., 1], (25, 25)), [40, 80, 140])
    ids = labels == ROAD if classes == 2 else np.minimum(labels * 4 + quarter, classes - 1)
    return np.where(labels == 255, 255, ids).astype(np.uint8)


def write_relabelled(folder: Path, count: int, examples: Iterable[tuple[Array, Array]]) -> None:
    from rfseg_ros.datasets.class_lists import voc_colour
    from rfseg_ros.datasets.writing import write_dataset
    from rfseg_ros.labels import LabelClass

    if not folder.exists():
        classes = [LabelClass(f"class {id_}", voc_colour(id_)) for id_ in range(count)]
        relabelled = ((image, relabel(image, labels, count)) for image, labels in examples)
        write_dataset(folder, classes, relabelled)


def spaced(camvid: Path, split: str, count: int) -> Iterator[tuple[Array, Array]]:
    from rfseg_ros.datasets.dataset import open_dataset

    dataset = open_dataset(camvid, split)
    yield from map(dataset.read, dataset.pairs[:: len(dataset) // count][:count])


def footage(camvid: Path, size: tuple[int, int]) -> Iterator[tuple[Array, Array]]:
    import cv2

    for image, labels in spaced(camvid, "test", SCENES):
        for step in range(FRAMES_A_SCENE):
            crop = slice(3 * step, -1 - 3 * step), slice(4 * step, -1 - 4 * step)
            yield (
                cv2.resize(image[crop], size, interpolation=cv2.INTER_CUBIC),
                cv2.resize(labels[crop], size, interpolation=cv2.INTER_NEAREST),
            )


def rfseg(*arguments: object) -> float:
    """The seconds that a command takes once Python has started."""
    from rfseg_ros.cli.main import main

    start, output = time.monotonic(), io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        if main(list(map(str, arguments))):
            raise SystemExit(output.getvalue())
    return time.monotonic() - start


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


class Breadth:
    def __init__(self, camvid: Path, folder: Path) -> None:
        self._folder, self._frames = folder, SCENES * FRAMES_A_SCENE
        for size in SIZES:
            write_relabelled(self._footage(size), 2, footage(camvid, size))
        for method, classes in MODELS:
            data = folder / str(classes)
            write_relabelled(data, classes, spaced(camvid, "train", TRAINING_IMAGES))
            if not (path := self._model(method, classes)).exists():
                seconds = rfseg("train", data, "-o", path, "--method", method, *TRAINING_OPTIONS)
                row("train", method, classes, f"{seconds:.0f} s")

    def library(self) -> None:
        from rfseg_ros import Segmenter, load_model
        from rfseg_ros.evaluation.timing import time_side_by_side
        from rfseg_ros.recordings.opening import open_recording
        from rfseg_ros.segmentation.choice import choose_segmenters

        clips = [list(open_recording(self._footage(size) / "images")) for size in SIZES]
        row("p50 ms", "classes", *("{}x{}".format(*size) for size in SIZES))
        for method, classes in MODELS:
            model, settings = load_model(self._model(method, classes)), SETTINGS.get(method, {})
            for segmenter in choose_segmenters(model, "all", True, None, **settings):
                way = "real time" if isinstance(segmenter, Segmenter) else "last map"
                candidate = {way: segmenter.results}
                times = [[*time_side_by_side(candidate, clip, 2).values()] for clip in clips]
                row(f"{method}, {way}", classes, *(f"{each[-1]['p50_ms']:.1f}" for each in times))

    def commands(self) -> None:
        from rfseg_ros import load_model

        row("ms a frame", "size", "`segment`", "to `.mp4`", "`extract`", "`evaluate`")
        for size, (method, classes) in self._cases():
            model, data = self._model(method, classes), self._footage(size)
            options = [f"--{name}={value}" for name, value in SETTINGS.get(method, {}).items()]
            segment = ["segment", data / "images", "--model", model, *options]
            if load_model(model).is_realtime:  # anytime maps reuse no labels
                segment.append("--sequence")
            with TemporaryDirectory() as scratch:
                commands = [
                    (*segment, "--overwrite", "-o", f"{scratch}/masks"),
                    (*segment, "-o", f"{scratch}/overlay.mp4"),
                    ("extract", data / "images", "-n", 2, "-o", f"{scratch}/picked"),
                    ("evaluate", model, data, *options),
                ]
                rfseg(*commands[0])  # loads the kernels
                times = [f"{1e3 * rfseg(*each) / self._frames:.1f}" for each in commands]
            row(f"{method}, {classes} classes", "{}x{}".format(*size), *times)

    def nodes(self) -> None:
        from rfseg_ros.ros.harness.runner import ECHO_NODE, Stream, nodes_for, run_harness

        row("CPU ms a frame", "size", "echo node", "`segmentation_node`", "`anytime_node`")
        for size, (method, classes) in self._cases():
            stream = Stream(
                self._footage(size) / "images", "", 0, "", NODE_RATE, NODE_FRAMES, self._frames
            )
            options = [f"{name}:={value}" for name, value in SETTINGS.get(method, {}).items()]
            cells = dict.fromkeys(["echo node", "segmentation_node", "anytime_node"], "")
            nodes = nodes_for(str(self._model(method, classes)))
            for node in nodes:
                node.command.extend(word for each in options for word in ("-p", each))
            if (method, classes) == USUAL_MODEL:
                nodes.append(ECHO_NODE)
            for node in nodes:
                with TemporaryDirectory() as scratch:
                    [measurement] = run_harness([node], stream, Path(scratch, "records")).values()
                cells[node.name] = f"{measurement['cpu_ms']:.1f}"
                if measurement["answered"] < NODE_FRAMES:
                    cells[node.name] += f" ({measurement['answered']} of {NODE_FRAMES})"
            row(f"{method}, {classes} classes", "{}x{}".format(*size), *cells.values())

    def _cases(self) -> list[tuple[tuple[int, int], tuple[str, int]]]:
        """Every size for one model, and every model at one size."""
        others = [(USUAL_SIZE, model) for model in MODELS if model != USUAL_MODEL]
        return [(size, USUAL_MODEL) for size in SIZES] + others

    def _footage(self, size: tuple[int, int]) -> Path:
        return self._folder / "{}x{}".format(*size)

    def _model(self, method: str, classes: int) -> Path:
        return self._folder / f"{method}-{classes}.npz"


def main() -> None:
    interfaces = "library", "commands", "nodes"
    if len(sys.argv) < 3 or set(sys.argv[3:]) - set(interfaces):
        raise SystemExit(__doc__)
    breadth = Breadth(Path(sys.argv[1]), Path(sys.argv[2]))
    for interface in sys.argv[3:] or interfaces:
        print()
        getattr(breadth, interface)()


if __name__ == "__main__":
    sys.exit(run_program("breadth", main))
