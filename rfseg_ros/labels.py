"""Classes, and the ids that stand for them in a mask."""

from collections.abc import Sequence
from typing import NamedTuple

from rfseg_ros.errors import InputError

UNLABELED = 255


class LabelClass(NamedTuple):
    """A class's id is its place in the list of classes."""

    name: str
    colour: tuple[int, int, int]  # red, green, blue


def names_by_id(classes: Sequence[LabelClass]) -> dict[int, str]:
    """Nav2's layer gives no cost to an id that it has no name for, so 255 is listed too."""
    return {**dict(enumerate(each.name for each in classes)), UNLABELED: "unlabeled"}


def check_classes(classes: tuple[LabelClass, ...]) -> None:
    if not 2 <= len(classes) <= UNLABELED:
        raise InputError(f"there must be 2 to {UNLABELED} classes, not {len(classes)}")
    for name, colour in classes:
        if not (isinstance(name, str) and name and name.isprintable()):
            raise InputError(f"a class name must be printable text, not {name!r}")
        if len(colour) != 3 or not all(type(part) is int and 0 <= part <= 255 for part in colour):
            raise InputError(f"the colour of {name!r} must be three numbers from 0 to 255")
    if len({name for name, _ in classes}) < len(classes):
        raise InputError("two classes have the same name")
