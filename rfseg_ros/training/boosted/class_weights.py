"""How much the labels of each class count."""

from collections.abc import Sequence

from rfseg_ros.errors import InputError
from rfseg_ros.labels import LabelClass, find_class, parse_by_class

_LOWEST, _HIGHEST = 0.01, 100


def parse_class_weights(text: str, classes: Sequence[LabelClass]) -> tuple[float, ...]:
    """By class id, from text such as `rock=3, sky=0.5`. A class that it leaves out has 1."""
    names, weights = [each.name for each in classes], {}
    for name, weight in parse_by_class("class_weights", text, "rock=3, sky=0.5").items():
        if not _LOWEST <= float(weight) <= _HIGHEST:
            raise InputError(
                f"the weight of {name!r} must be from {_LOWEST} to {_HIGHEST}, not {weight}"
            )
        weights[find_class("class_weights", name, names)] = float(weight)
    return tuple(weights.get(name, 1.0) for name in names)
