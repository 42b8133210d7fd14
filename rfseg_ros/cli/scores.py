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
    from rfseg_ros.evaluation.basis import describe_basis
    from rfseg_ros.evaluation.metrics import percent

    print("Validation of a quicker model, on images that it did not learn from:")
    ious = [[percent(row["iou"]) for row in each["classes"]] for each in validation.scores.values()]
    names = [row["name"] for row in next(iter(validation.scores.values()))["classes"]]
    common.print_table(
        [("IoU", *map(str.lower, validation.scores)), *zip(names, *ious, strict=True)]
    )
    for title, scores in validation.scores.items():
        print(
            f"{title}: {describe_accuracy(scores)}  calibration error"
            f" {scores['calibration_error']:.1f}"
            f" ({scores['raw_calibration_error']:.1f} uncalibrated)"
        )
    print(*describe_basis(scores), sep="\n")
    if scores["unscored_classes"]:
        print("To be scored, a class needs labels both in the held-out images and in the others.")
    if validation.duplicates:
        print(f"Images that nearly equal an earlier one, and count as it: {validation.duplicates}")
    if validation.comparison:
        alone, taught, trust = validation.comparison
        print(f"mIoU is {taught:.1f} with the teacher and {alone:.1f} without it.")
        if trust:
            print(f"The teacher therefore supplies up to {trust:.0%} of the training samples.")
        else:
            print("The teacher is therefore not used.")
