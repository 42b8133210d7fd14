"""The options that say how to read a dataset."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any


def add_dataset(parser: ArgumentParser, split_help: str) -> None:
    parser.add_argument(
        "dataset",
        type=Path,
        help="a folder from CVAT, labelme or Roboflow, or with images/, labels/ and labelmap.txt",
    )
    parser.add_argument("--split", help=split_help)
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="CLASS",
        help="treat this class as unlabeled; may be repeated",
    )
    parser.add_argument("--unpainted", choices=["rest", "ignore"])
    parser.add_argument("--images", type=Path)
    parser.add_argument("--labels", type=Path)


def chosen(arguments: Namespace) -> dict[str, Any]:
    """As keywords of `train` and `evaluate`."""
    return {
        name: getattr(arguments, name)
        for name in ("split", "ignore", "unpainted", "images", "labels")
    }
