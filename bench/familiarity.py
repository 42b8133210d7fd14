"""Print how many frames `street` finds unfamiliar, and how sure it is of the road that it misses.

usage: python bench/familiarity.py KITTI_ROAD FOLDER...
"""

import sys
from pathlib import Path

import numpy as np

from rfseg_ros import Segmenter, load_model
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.recordings.opening import open_recording

CONFIDENT = 0.7 * 255


def measure_road(root: Path, familiarity_check: bool) -> None:
    dataset, model = open_dataset(root), load_model("street")
    segmenter = Segmenter(model, propagation=False, familiarity_check=familiarity_check)
    true_id, own_id = (
        [each.name for each in classes].index("road")
        for classes in (dataset.labelmap.classes, model.classes)
    )
    counts = np.zeros((2, 2))  # whether it was found, and whether with confidence
    for image, labels in dataset:
        result, is_road = segmenter.segment(image), labels == true_id
        kinds = 2 * (result.mask[is_road] == own_id) + (result.confidence[is_road] > CONFIDENT)
        counts += np.bincount(kinds, minlength=4).reshape(2, 2)
    missed, found = 100 * counts[:, 1] / counts.sum(axis=1).clip(1)
    print(f"familiarity_check {familiarity_check}: confident of {missed:.1f}% of the missed road,")
    print(f"  and of {found:.1f}% of the road that it found")


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    for familiarity_check in False, True:
        measure_road(Path(sys.argv[1]), familiarity_check)
    segmenter = Segmenter(load_model("street"))
    for folder in sys.argv[2:]:
        flags = [segmenter.segment(frame).is_unfamiliar for frame in open_recording(Path(folder))]
        print(f"{folder}: {sum(flags)} of {len(flags)} frames are unfamiliar")


if __name__ == "__main__":
    main()
