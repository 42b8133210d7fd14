"""Accuracy, counted per pixel over one confusion matrix, and flicker."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.evaluation.counting import count_pairs
from rfseg_ros.labels import UNLABELED, LabelClass


class Confusion:
    """Counts masks against true labels with the same ids."""

    def __init__(self, classes: Sequence[LabelClass]) -> None:
        self._classes, self._counts = classes, np.zeros((256, 256), np.int64)
        self.images = 0  # that have a labelled pixel

    def add(self, truth: Array, mask: Array) -> None:
        counts = count_pairs(truth, mask)
        self._counts += counts
        self.images += bool(counts[: len(self._classes)].any())

    def scores(self) -> dict[str, Any]:
        """In percent. Pixels without a true label are left out, and a mask's 255 is wrong.

        The averages cover the classes that occur in the true labels. A row of `confusion` counts a
        true class's pixels by the class that they were given, with 255 last.
        """
        confusion = self._counts[: len(self._classes), [*range(len(self._classes)), UNLABELED]]
        if not confusion.any():
            raise InputError("the dataset has no labelled pixels")
        table = []
        for id_, (name, _) in enumerate(self._classes):
            pixels, claimed = int(confusion[id_].sum()), int(confusion[:, id_].sum())
            right = int(confusion[id_, id_])
            accuracy = 100 * right / pixels if pixels else None
            iou = 100 * right / (pixels + claimed - right) if pixels else None
            table.append({"name": name, "pixels": pixels, "accuracy": accuracy, "iou": iou})
        sizes, accuracies, ious = np.array(
            [(row["pixels"], row["accuracy"], row["iou"]) for row in table if row["pixels"]]
        ).T
        return {
            "global": float(np.average(accuracies, weights=sizes)),
            "class_average": float(accuracies.mean()),
            "miou": float(ious.mean()),
            "labelled": float(100 * confusion.sum() / self._counts.sum()),
            "images": self.images,
            "scored_classes": [row["name"] for row in table if row["pixels"]],
            "unscored_classes": [row["name"] for row in table if not row["pixels"]],
            "classes": table,
            "confusion": confusion.tolist(),
        }


class Flicker:
    """The pixels whose class changes from one mask to the next, of those whose true label stays."""

    def __init__(self) -> None:
        self._previous: tuple[Array, Array] | None = None
        self._steady = self._changed = 0

    def add(self, truth: Array, mask: Array) -> None:
        if self._previous and self._previous[0].shape == truth.shape:
            steady = (truth == self._previous[0]) & (truth != UNLABELED)
            self._steady += int(np.count_nonzero(steady))
            self._changed += int(np.count_nonzero(steady & (mask != self._previous[1])))
        self._previous = truth, mask

    def percent(self) -> float | None:
        return 100 * self._changed / self._steady if self._steady else None


def score_masks(
    pairs: Iterable[tuple[Array, Array]], classes: Sequence[LabelClass]
) -> dict[str, Any]:
    """The scores of pairs of true labels and masks."""
    confusion = Confusion(classes)
    for truth, mask in pairs:
        confusion.add(truth, mask)
    return confusion.scores()


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"
