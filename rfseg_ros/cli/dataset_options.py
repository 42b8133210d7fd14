"""The options that say how to read a dataset."""

from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rfseg_ros.cli import common
from rfseg_ros.settings import CameraSettings


def add_dataset(parser: ArgumentParser, split_help: str) -> None:
    dataset = parser.add_argument(
        "dataset",
        type=Path,
        help="a folder or zip archive from CVAT, labelme, Label Studio or Roboflow, or with images/"
        " and labels/; not needed with --images and --labels",
    )

    class Labels(Action):
        """Stands in for the dataset. With nargs="?", argparse would miss one after an option."""

        def __call__(self, _: Any, arguments: Namespace, path: Any, __: Any = None) -> None:
            arguments.labels, arguments.dataset = path, arguments.dataset or path
            dataset.required = False

    parser.add_argument("--split", help=split_help)
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="CLASS",
        help="treat this class as unlabeled; may be repeated",
    )
    add_unpainted(parser)
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="the folder of images")
    parser.add_argument(
        "--labels",
        type=Path,
        action=Labels,
        metavar="FOLDER",
        help="the folder of labels, or a COCO file",
    )
    common.add_settings(parser, CameraSettings)


def add_unpainted(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--unpainted",
        choices=["rest", "ignore"],
        help="whether unpainted pixels form a class (default: as the format implies)",
    )


def chosen(arguments: Namespace) -> dict[str, Any]:
    """As keywords of `train` and `evaluate`."""
    return {
        name: getattr(arguments, name)
        for name in ("split", "ignore", "unpainted", "images", "labels")
    } | common.chosen_settings(arguments, CameraSettings)
