"""Score a model with a fixed scale on turned images, and time it on larger and larger mosaics.

usage: python bench/overhead.py DATASET MODEL

Memory is what labelling takes beyond the image, the mask and the confidence.
"""

import sys
import time
import tracemalloc
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rfseg_ros import Model, Segmenter, load_model
from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.evaluation.metrics import score_masks
from rfseg_ros.labels import UNLABELED
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.training.disk_cache import Example

ANGLES = 0, 30, 90, 180
SIZES = [(960, 720), (3036, 2277), (10_000, 10_000)]
SEGMENTERS: dict[str, Any] = {"real time": "quickest", "last stage": "best"}
TIMED_PIXELS = 30e6  # for each size, at the least


def turned(image: Array, labels: Array, degrees: float) -> Example:
    """On a canvas that holds all of it. The corners are mirrored, and not scored."""
    size = np.array(labels.shape[::-1])
    matrix = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), degrees, 1)
    canvas = np.rint(abs(matrix[:, :2]) @ size).astype(int)
    matrix[:, 2] = matrix[:, 2] + (canvas - size) / 2
    shape = canvas.tolist()
    return (
        cv2.warpAffine(image, matrix, shape, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT),
        cv2.warpAffine(labels, matrix, shape, None, cv2.INTER_NEAREST, borderValue=(UNLABELED,)),
    )


def score_angles(model: Model, examples: list[Example]) -> None:
    segmenter, names = Segmenter(model, propagation=False), [each.name for each in model.classes]
    print(f"| Degrees | mIoU | {' | '.join(names)} |\n|---|---|{'---|' * len(names)}")
    for angle in ANGLES:
        pairs = (turned(*each, angle) for each in examples)
        masks = ((labels, segmenter.segment(image).mask) for image, labels in pairs)
        scores = score_masks(masks, model.classes)
        cells = [scores["miou"], *(each["iou"] or 0 for each in scores["classes"])]
        print(f"| {angle} | {' | '.join(f'{each:.1f}' for each in cells)} |", flush=True)


def time_sizes(model: Model, image: Array) -> None:
    print("\n| Size | Segmenter | ms | ms for a million pixels | MB |\n|---|---|---|---|---|")
    for width, height in SIZES:
        below, beside = max(height - len(image), 0), max(width - image.shape[1], 0)
        mosaic = cv2.copyMakeBorder(image[:height, :width], 0, below, 0, beside, cv2.BORDER_REFLECT)
        for name, wanted in SEGMENTERS.items():
            choose_segmenters(model, wanted)[0].warm_up()
            tracemalloc.start()
            [segmenter] = choose_segmenters(model, wanted)
            outputs = 2 * segmenter.best_result(mosaic).confidence.nbytes
            megabytes = (tracemalloc.get_traced_memory()[1] - outputs) / 1e6
            tracemalloc.stop()
            seconds = []
            for _ in range(1 + int(TIMED_PIXELS / (width * height))):
                start = time.perf_counter()
                _ = segmenter.best_result(mosaic).confidence
                seconds.append(time.perf_counter() - start)
            ms = 1e3 * np.median(seconds)
            cells = f"{ms:.1f} | {1e6 * ms / (width * height):.1f} | {megabytes:.0f}"
            print(f"| {width}x{height} | {name} | {cells} |", flush=True)


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    model, examples = load_model(sys.argv[2]), list(open_dataset(Path(sys.argv[1]), "test"))
    score_angles(model, examples)
    time_sizes(model, examples[-1][0])


if __name__ == "__main__":
    main()
