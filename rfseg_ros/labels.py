"""Classes, and the ids that stand for them in a mask."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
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


def parse_by_class(
    setting: str, text: str, example: str, words: Sequence[str] = ()
) -> dict[str, str]:
    """From text such as `road=0, sky=unknown`, whose values are numbers or one of these words."""
    # A name may itself hold commas and equals signs.
    value = "|".join([r"-?\d*\.?\d+", *words])
    entry = re.compile(rf"\s*(.+?)\s*[=:]\s*({value})\s*(?:,|$)", re.IGNORECASE)
    if rest := entry.sub("", text).strip():
        raise InputError(f"{setting} must read like {example!r}, not {rest!r}")
    return dict(entry.findall(text))


def find_class(setting: str, name: str, class_names: Sequence[str]) -> str:
    """The class that a setting names, in any letter case."""
    names = {each.casefold(): each for each in class_names}
    if name.casefold() in names:
        return names[name.casefold()]
    hint = f"the classes are {', '.join(names.values())}"
    if meant := get_close_matches(name.casefold(), names, n=1):
        hint = f"did you mean {names[meant[0]]!r}?"
    raise InputError(f"{setting} names {name!r}, which is no class; {hint}")
