"""Accuracy, counted per pixel over one confusion matrix."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import UNLABELED, LabelClass
from rfseg_ros.kernels.arrays import Array


class Confusion:
    """Counts masks against true labels. Classes are matched by name."""

    def __init__(
        self, true_classes: Sequence[LabelClass], model_classes: Sequence[LabelClass]
    ) -> None:
        ids = {each.name.casefold(): index for index, each in enumerate(model_classes)}
        if unknown := [each.name for each in true_classes if each.name.casefold() not in ids]:
            raise InputError(f"the model lacks these classes of the dataset: {', '.join(unknown)}")
        self._columns = {name: ids[name.casefold()] for name, _ in true_classes}
        self._counts = np.zeros((256, 256), np.int64)

    def add(self, truth: Array, mask: Array) -> None:
        pairs = (truth.astype(np.uint16) << 8 | mask).ravel()
        self._counts += np.bincount(pairs, minlength=256 * 256).reshape(256, 256)

    def scores(self) -> dict[str, Any]:
        """In percent. Pixels without a true label are left out, and a mask's 255 is wrong.

        The averages cover the classes that occur in the true labels.
        """
        confusion = self._counts[:UNLABELED]
        if not confusion.any():
            raise InputError("the dataset has no labelled pixels")
        table = []
        for row, (name, column) in zip(confusion, self._columns.items(), strict=False):
            pixels, right, claimed = (
                int(row.sum()),
                int(row[column]),
                int(confusion[:, column].sum()),
            )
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
            "classes": table,
        }


def score_masks(
    pairs: Iterable[tuple[Array, Array]],
    true_classes: Sequence[LabelClass],
    model_classes: Sequence[LabelClass],
) -> dict[str, Any]:
    """The scores of pairs of true labels and masks."""
    confusion = Confusion(true_classes, model_classes)
    for truth, mask in pairs:
        confusion.add(truth, mask)
    return confusion.scores()
