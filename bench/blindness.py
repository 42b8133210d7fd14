"""The blind check's false alarms on real images, the faults that it finds in them, and its time.

usage: python bench/blindness.py FOLDER...

Each folder holds the images of one dataset. The faults are those of test/blind_frames.py.
"""

import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from rfseg_ros import Segmenter, load_model
from rfseg_ros.cli.common import print_table
from rfseg_ros.evaluation.timing import time_steps
from rfseg_ros.recordings.opening import open_recording

sys.path.append(str(Path(__file__).parents[1] / "test"))
from blind_frames import blind_frames, partly_blind_frames

FAULTY_FRAMES, TIMED_FRAMES, PASSES = 10, 100, 10  # of each folder, and of the first
FOUND = 0.95  # of a fault's pixels


def main() -> None:
    if not (folders := sys.argv[1:]):
        raise SystemExit(__doc__)
    segmenter = Segmenter(load_model("street"))
    alarms: list[tuple[str, int, int, str]] = []
    found: dict[str, list[bool]] = defaultdict(list)
    for folder in folders:
        recording, lost = open_recording(Path(folder)), []
        for number, frame in enumerate(recording):
            lost.append((segmenter.segment(frame).mask == 255).mean())
            if number % max(recording.length // FAULTY_FRAMES, 1):
                continue
            for kind, (faulty, _) in blind_frames(frame).items():
                found[kind].append(segmenter.segment(faulty).blind_share == 1)
            for kind, (faulty, where) in partly_blind_frames(frame).items():
                found[kind].append((segmenter.segment(faulty).mask[where] == 255).mean() > FOUND)
        alarms.append((folder, len(lost), sum(map(bool, lost)), f"{100 * np.mean(lost):.3f}"))
    print_table([("folder", "frames", "with an alarm", "pixels lost, %"), *alarms])
    print_table([("fault", "found", "of"), *((k, sum(v), len(v)) for k, v in found.items())])
    frames = list(islice(open_recording(Path(folders[0])), TIMED_FRAMES))
    steps = {name: ms["p50_ms"] for name, ms in time_steps(segmenter, frames * PASSES).items()}
    check, total = steps["blind check"], sum(steps.values())
    print(f"The check takes {check:.3f} ms of {total:.3f}, or {check / total:.1%}")


if __name__ == "__main__":
    main()
