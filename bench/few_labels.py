"""Train on few labels, and print the scores and times of docs/results.md.

usage: python bench/few_labels.py CAMVID [SPLIT]

SPLIT, which is scored, defaults to test. The scribbles and the fields are simulated.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.labels import UNLABELED, LabelClass
from rfseg_ros.training.disk_cache import spaced_indices

IMAGES, TRAINING_FIELDS, UNSEEN_FIELDS = 20, 5, 40
TRAINING_OPTIONS: list[str] = []  # the defaults are what is measured
MOST_SCRIBBLED = 0.02
SMALLEST_REGION, MARGIN = 60, 2  # pixels
FIELD_SHAPE = 360, 480
FIELD_COLOURS = {  # blue, green, red
    "meadow": (70, 125, 90),
    "crop": (70, 120, 95),
    "soil": (85, 110, 130),
    "forest": (55, 100, 70),
}


def scribble(labels: Array, pen: int, rng: np.random.Generator) -> Array:
    """One stroke through each region, clear of its edge, shortened until few pixels are painted."""
    strokes = []
    for label in np.unique(labels[labels != UNLABELED]):
        of_class = (labels == label).astype(np.uint8)
        count, regions, sizes, _ = cv2.connectedComponentsWithStats(of_class)
        for region in range(1, count):
            if (area := sizes[region, cv2.CC_STAT_AREA]) >= SMALLEST_REGION:
                depth = cv2.distanceTransform((regions == region).astype(np.uint8), cv2.DIST_L2, 3)
                inside = depth >= min(MARGIN + 1, depth.max())
                points = rng.choice(np.argwhere(inside)[:, ::-1], 2 + int(area**0.5 / 40))
                stroke = np.zeros_like(labels)
                cv2.polylines(stroke, [points.astype(np.int32)], False, (1,), pen)
                strokes.append((label, np.argwhere(stroke & inside)))
    share = min(MOST_SCRIBBLED * labels.size / sum(len(pixels) for _, pixels in strokes), 1)
    scribbled = np.full_like(labels, UNLABELED)
    for label, pixels in strokes:
        if len(pixels):
            nearest = np.argsort(np.hypot(*(pixels - rng.choice(pixels)).T), kind="stable")
            scribbled[tuple(pixels[nearest[: int(share * len(pixels))]].T)] = label
    return scribbled


def fields(rng: np.random.Generator) -> tuple[Array, Array]:
    """A view straight down on plots that lie anywhere, with rows of crops in any direction."""
    ys, xs = np.indices(FIELD_SHAPE)
    centres = rng.uniform(0, FIELD_SHAPE, (8, 2))
    plots = np.argmin([np.hypot(ys - y, xs - x) for y, x in centres], axis=0)
    image, kinds = np.zeros((*FIELD_SHAPE, 3)), rng.permutation(np.arange(8) % len(FIELD_COLOURS))
    for plot, kind in enumerate(kinds):
        name, colour = list(FIELD_COLOURS.items())[kind]
        angle, blur = rng.uniform(0, np.pi), 4 if name == "forest" else 1
        grain = cv2.GaussianBlur(rng.normal(0, 25 * blur, plots.shape), (0, 0), blur)
        rows = np.sin((xs * np.cos(angle) + ys * np.sin(angle)) / rng.uniform(1, 2))
        texture = grain + 9 * rows * (name == "crop")
        image[plots == plot] = (colour + rng.normal(0, 7, 3) + texture[..., None])[plots == plot]
    exposed = (image * rng.uniform(0.7, 1.3)).clip(0, 255)
    return exposed.astype(np.uint8), kinds[plots].astype(np.uint8)


def rfseg(*arguments: object) -> str:
    command = [sys.executable, "-m", "rfseg_ros", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(training: Path, *scored: object) -> None:
    start, model = time.monotonic(), training / "model.npz"
    summary = rfseg("train", training, "-o", model, *TRAINING_OPTIONS).splitlines()[0]
    seconds = time.monotonic() - start
    report = json.loads(rfseg("evaluate", model, *scored, "--json"))
    line = (
        "{global:.1f} / {class_average:.1f} / {miou:.1f}, calibration error {calibration_error:.1f}"
    )
    print(f"{training.name}: {summary}, {seconds:.0f} s")
    print(f"  real time {line.format_map(report)}")
    print(f"  last stage {line.format_map(report['stages'][-1])}", flush=True)


def measure_streets(camvid: Path, split: str, scratch: Path, rng: np.random.Generator) -> None:
    dataset = open_dataset(camvid, "train")
    spaced = spaced_indices(len(dataset), IMAGES)
    whole = [dataset.read(dataset.pairs[at]) for at in spaced]
    for title, examples in {
        "whole": whole,
        "scribbles": [(image, scribble(labels, 2, rng)) for image, labels in whole],
        "thin scribbles": [(image, scribble(labels, 1, rng)) for image, labels in whole],
        "five": whole[2::4],
    }.items():
        write_dataset(scratch / title, dataset.labelmap.classes, examples, ".png")
        measure(scratch / title, camvid, "--split", split)


def measure_fields(scratch: Path, rng: np.random.Generator) -> None:
    classes = [LabelClass(name, colour[::-1]) for name, colour in FIELD_COLOURS.items()]
    for title, count in ("unseen", UNSEEN_FIELDS), ("fields", TRAINING_FIELDS):
        write_dataset(scratch / title, classes, (fields(rng) for _ in range(count)), ".png")
    measure(scratch / "fields", scratch / "unseen")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    rng, split = np.random.default_rng(0), sys.argv[2] if len(sys.argv) == 3 else "test"
    with TemporaryDirectory() as scratch:
        measure_streets(Path(sys.argv[1]), split, Path(scratch), rng)
        measure_fields(Path(scratch), rng)


if __name__ == "__main__":
    main()
