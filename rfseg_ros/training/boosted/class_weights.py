"""How much the labels of each class count."""

import re
from collections.abc import Sequence

from rfseg_ros.errors import InputError
from rfseg_ros.labels import LabelClass

_LOWEST, _HIGHEST = 0.01, 100
# A name may itself hold commas and equals signs.
_ENTRY = re.compile(r"\s*(.+?)\s*[=:]\s*(-?\d*\.?\d+)\s*(?:,|$)")


def parse_class_weights(text: str, classes: Sequence[LabelClass]) -> tuple[float, ...]:
    """By class id, from text such as `rock=3, sky=0.5`. A class that it leaves out has 1."""
    if rest := _ENTRY.sub("", text).strip():
        raise InputError(f"class_weights must read like 'rock=3, sky=0.5', not {rest!r}")
    names, weights = [each.name.casefold() for each in classes], {}
    for name, weight in _ENTRY.findall(text):
        if name.casefold() not in names:
            known = ", ".join(each.name for each in classes)
            raise InputError(f"class_weights names {name!r}, but the classes are {known}")
        if not _LOWEST <= float(weight) <= _HIGHEST:
            raise InputError(
                f"the weight of {name!r} must be from {_LOWEST} to {_HIGHEST}, not {weight}"
            )
        weights[name.casefold()] = float(weight)
    return tuple(weights.get(name, 1.0) for name in names)
