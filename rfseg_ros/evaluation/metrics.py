"""Accuracy, counted per pixel over one confusion matrix."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import UNLABELED, LabelClass
from rfseg_ros.kernels.arrays import Array


def score_masks(
    pairs: Iterable[tuple[Array, Array]],
    true_classes: Sequence[LabelClass],
    model_classes: Sequence[LabelClass],
) -> dict[str, Any]:
    """Score pairs of true labels and masks, in percent. Classes are matched by name.

    Pixels without a true label are left out, and a mask's 255 is wrong. The averages cover the
    classes that occur in the true labels.
    """
    ids = {each.name.casefold(): index for index, each in enumerate(model_classes)}
    if unknown := [each.name for each in true_classes if each.name.casefold() not in ids]:
        raise InputError(f"the model lacks these classes of the dataset: {', '.join(unknown)}")
    counts = np.zeros(256 * 256, np.int64)
    for truth, mask in pairs:
        counts += np.bincount((truth.astype(np.uint16) << 8 | mask).ravel(), minlength=len(counts))
    confusion = counts.reshape(256, 256)[:UNLABELED]
    if not confusion.any():
        raise InputError("the dataset has no labelled pixels")
    table = []
    for row, (name, _) in zip(confusion, true_classes, strict=False):
        column = ids[name.casefold()]
        pixels, right, claimed = int(row.sum()), int(row[column]), int(confusion[:, column].sum())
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
        "labelled": float(100 * confusion.sum() / counts.sum()),
        "classes": table,
    }
