"""Score and time the real-time segmenter on video, and try it on what propagation finds hard.

usage: python bench/propagation.py DATA NETWORK [OVERHEAD_MODEL]

DATA holds camseq, camvid, kitti_drive and dubai. The NETWORK is the unit of time, as in rivals.py.
The OVERHEAD_MODEL has learnt from Dubai, and is tried on a camera that turns.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rivals import PASSES, RATE, load_network

from rfseg_ros import AnytimeSegmenter, Model, Segmenter, load_model
from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.evaluation.metrics import Flicker, score_masks
from rfseg_ros.evaluation.timing import time_at_rate, time_side_by_side
from rfseg_ros.labels import UNLABELED
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.training.disk_cache import Example

VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {"preset": "fast"},
    "accurate": {"preset": "accurate"},
    "no quadtree": {"quadtree": False},
    "no propagation": {"propagation": False},
    "no propagation, 3 stages": {"propagation": False, "stages": 3},
}
OBJECTS, LEAST_AREA, LEAD_IN = ("car", "pedestrian", "bicyclist"), 500, 6
TURNS, TURNING_FRAMES = (1, 3, 10), 20  # degrees a frame


def masks_of(segmenter: Segmenter, video: Sequence[Example]) -> list[Array]:
    segmenter.reset()
    return [segmenter.segment(frame).mask for frame, _ in video]


def miou(model: Model, video: Sequence[Example], masks: Sequence[Array]) -> float:
    truths = (truth for _, truth in video)
    return float(score_masks(zip(truths, masks, strict=True), model.classes)["miou"])


def compare_variants(model: Model, video: list[Example], network: Callable[[Array], Any]) -> None:
    segmenters = {name: Segmenter(model, **settings) for name, settings in VARIANTS.items()}
    candidates = {"network": network} | {name: each.segment for name, each in segmenters.items()}
    frames, half = [frame for frame, _ in video], len(video) // 2
    times = time_side_by_side(candidates, frames, PASSES)
    paced = {name: time_at_rate(each, frames, RATE) for name, each in candidates.items()}
    print(f"| | mIoU | first half | second half | flicker | ms | p99 | ratio | at {RATE} Hz |")
    for name, segment in candidates.items():
        if name in segmenters:
            masks = masks_of(segmenters[name], video)
        else:
            masks = [np.asarray(segment(frame)) for frame in frames]
        flicker = Flicker()
        for (_, truth), mask in zip(video, masks, strict=True):
            flicker.add(truth, mask)
        parts = slice(None), slice(half), slice(half, None)
        scores = [*(miou(model, video[part], masks[part]) for part in parts), flicker.percent()]
        ratios = [each[name]["mean_ms"] / each["network"]["mean_ms"] for each in (times, paced)]
        cells = [f"{each:.1f}" for each in scores]
        cells += [
            f"{each:.2f}" for each in (times[name]["mean_ms"], times[name]["p99_ms"], *ratios)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def with_and_without(title: str, model: Model, measure: Callable[[Segmenter], float]) -> None:
    scores = [measure(Segmenter(model, propagation=each)) for each in (True, False)]
    print(f"| {title} | {scores[0]:.1f} | {scores[1]:.1f} |", flush=True)


def score_videos(title: str, model: Model, videos: Sequence[Sequence[Example]]) -> None:
    def measure(segmenter: Segmenter) -> float:
        masks = [mask for video in videos for mask in masks_of(segmenter, video)]
        return miou(model, [example for video in videos for example in video], masks)

    with_and_without(title, model, measure)


def sudden_objects(model: Model, video: Sequence[Example]) -> Iterator[list[Example]]:
    """Short videos, in whose last frame an object appears. Only that object is labelled."""
    ids = [at for at, each in enumerate(model.classes) if each.name in OBJECTS]
    for at in range(LEAD_IN, len(video), 3):
        frame, truth = video[at]
        donor, labels = (each[:, ::-1] for each in video[(at + len(video) // 2) % len(video)])
        for label in ids:
            count, regions = cv2.connectedComponents((labels == label).astype(np.uint8))
            for region in (regions == each for each in range(1, count)):
                if region.sum() >= LEAST_AREA and not (truth[region] == label).any():
                    pasted = np.where(region[..., None], donor, frame)
                    yield [*video[at - LEAD_IN : at], (pasted, np.where(region, label, UNLABELED))]


def share_found(segmenter: Segmenter, videos: Iterator[list[Example]]) -> float:
    """The mean over the objects."""
    lasts = ((video[-1][1], masks_of(segmenter, video)[-1]) for video in videos)
    return 100 * float(
        np.mean([(mask == truth)[truth != UNLABELED].mean() for truth, mask in lasts])
    )


def turning(image: Array, labels: Array, degrees: float) -> list[Example]:
    """A square that stays inside the image."""
    side, video = int(min(labels.shape) / 2**0.5), []
    for frame in range(TURNING_FRAMES):
        centre = (np.array(labels.shape[::-1]) - 1) / 2
        matrix = cv2.getRotationMatrix2D(centre.tolist(), frame * degrees, 1)
        matrix[:, 2] = matrix[:, 2] + side / 2 - centre
        turned = cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_CUBIC)
        video.append(
            (turned, cv2.warpAffine(labels, matrix, (side, side), flags=cv2.INTER_NEAREST))
        )
    return video


def main() -> None:
    if len(sys.argv) not in (3, 4):
        raise SystemExit(__doc__)
    data, street = Path(sys.argv[1]), load_model("street")
    video = list(open_dataset(data / "camseq"))
    compare_variants(street, video, load_network(Path(sys.argv[2])))

    print("\n| | with propagation | without |")
    title = "pixels found of an object that has just appeared, %"
    with_and_without(title, street, lambda each: share_found(each, sudden_objects(street, video)))
    test = list(open_dataset(data / "camvid", "test"))
    cuts = [test[at] for at in np.random.default_rng(0).permutation(len(test))]
    score_videos("CamVid test, shuffled", street, [cuts])
    score_videos("CamVid test, a second apart", street, [test])
    score_videos("every third frame of camseq", street, [video[start::3] for start in range(3)])
    anytime, drive = AnytimeSegmenter(street), open_recording(data / "kitti_drive/images")
    reference = [(frame, anytime.best_result(frame).mask) for frame in drive]
    score_videos("KITTI's turn, against the last anytime stage", street, [reference])
    for overhead in map(load_model, sys.argv[3:]):
        for degrees in TURNS:
            videos = [turning(*each, degrees) for each in open_dataset(data / "dubai", "test")]
            score_videos(f"Dubai, turning by {degrees} degrees a frame", overhead, videos)


if __name__ == "__main__":
    main()
