"""Train on a few labelled images without and with the teacher, and score the real-time mask.

usage: python bench/teacher.py DATA [NAME...]

DATA holds camvid, ycor, dubai and labelmefacade, and the NAMEs choose among them. The training
images that are not labelled stand for the recording, and the test split is scored.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from few_labels import scribble

from rfseg_ros import evaluate, train
from rfseg_ros.datasets.dataset import Dataset, open_dataset
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.training.disk_cache import Example, spaced_indices

LABELLED = {"camvid": 20, "ycor": 10, "dubai": 5, "labelmefacade": 5}
STRIDES = {"ycor": 5}  # between the training images that are used at all
DRAWS = 3
SETTINGS: dict[str, Any] = {"stages": 2}  # later stages do not change the real-time mask


def choices(name: str, dataset: Dataset) -> Iterator[tuple[str, list[Example]]]:
    """CamVid's are those of few_labels.py."""
    if name == "camvid":
        spaced = spaced_indices(len(dataset), LABELLED[name])
        whole, rng = [dataset.read(dataset.pairs[at]) for at in spaced], np.random.default_rng(0)
        yield "five", whole[2::4]
        yield "scribbles", [(image, scribble(labels, 1, rng)) for image, labels in whole[2::4]]
        yield "twenty", whole
        return
    for draw in range(DRAWS):
        drawn = np.random.default_rng(draw).choice(len(dataset), LABELLED[name], replace=False)
        yield f"draw {draw + 1}", [dataset.read(dataset.pairs[at]) for at in sorted(drawn)]


def measure(root: Path, scratch: Path) -> None:
    dataset = open_dataset(root, "train")
    dataset.pairs = dataset.pairs[:: STRIDES.get(root.name, 1)]
    (recording := scratch / "recording").mkdir()
    for image in filter(None, (image for image, _ in dataset.pairs)):
        (recording / image.name).symlink_to(image.resolve())
    for title, examples in choices(root.name, dataset):
        write_dataset(scratch / title, dataset.labelmap.classes, examples, ".png")
        alone = train(scratch / title, holdout=False, **SETTINGS)
        taught = train(scratch / title, unlabelled=recording, **SETTINGS)
        scores = [evaluate(each.model, root, split="test")["miou"] for each in (alone, taught)]
        print(
            f"{root.name}, {title}: {scores[0]:.1f} alone, {scores[1]:.1f} with {taught.frames}"
            f" frames; {taught.validation and taught.validation.comparison}",
            flush=True,
        )


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    for name in sys.argv[2:] or LABELLED:
        with TemporaryDirectory() as scratch:
            measure(Path(sys.argv[1], name), Path(scratch))


if __name__ == "__main__":
    main()
