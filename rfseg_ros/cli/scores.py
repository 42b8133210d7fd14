"""Scores as text."""

from typing import TYPE_CHECKING, Any

from rfseg_ros.cli import common

if TYPE_CHECKING:
    from rfseg_ros.training.validation import Validation


def describe_accuracy(scores: dict[str, Any]) -> str:
    return "global {global:.1f}  class average {class_average:.1f}  mIoU {miou:.1f}".format(
        **scores
    )


def print_validation(validation: "Validation") -> None:
    from rfseg_ros.evaluation.metrics import percent

    print(f"Validation of a quicker model, on the {validation.images} images that it held out:")
    ious = [[percent(row["iou"]) for row in each["classes"]] for each in validation.scores.values()]
    names = [row["name"] for row in next(iter(validation.scores.values()))["classes"]]
    common.print_table(
        [("IoU", *map(str.lower, validation.scores)), *zip(names, *ious, strict=True)]
    )
    for title, scores in validation.scores.items():
        print(
            f"{title}: {describe_accuracy(scores)}  calibration error"
            f" {scores['calibration_error']:.1f} ({scores['raw_calibration_error']:.1f} before)"
        )
