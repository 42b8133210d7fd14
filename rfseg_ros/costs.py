"""What it costs to drive on each class."""

import re
from collections.abc import Mapping, Sequence

from rfseg_ros.errors import InputError
from rfseg_ros.labels import find_class, parse_by_class

Costs = Mapping[str, int | str]
"""By class name: 0 to `LETHAL` for flat ground, or `UPRIGHT`, or `UNKNOWN`."""

LETHAL = 100
UPRIGHT = "upright"  # lethal where it meets the ground, and hides what lies behind it
UNKNOWN = "unknown"  # says nothing of the ground, as the sky


def parse_costs(text: str) -> Costs:
    example = f"road=0, verge=60, tree={UPRIGHT}, sky={UNKNOWN}"
    return {
        name: cost.lower() if cost.isalpha() else round(float(cost))
        for name, cost in parse_by_class("costs", text, example, [UPRIGHT, UNKNOWN]).items()
    }


def match_costs(costs: Costs, class_names: Sequence[str]) -> Costs:
    """The same costs, checked, and under the classes' own spelling."""
    for name, cost in costs.items():
        if cost not in (UPRIGHT, UNKNOWN) and not (type(cost) is int and 0 <= cost <= LETHAL):
            raise InputError(f"the cost of {name!r} must be from 0 to {LETHAL}, not {cost!r}")
    return {find_class("costs", name, class_names): cost for name, cost in costs.items()}


def check_some_is_free(costs: Costs, names: Sequence[str]) -> None:
    if not any(costs.get(name) in range(LETHAL) for name in names):
        line = f"{_likely_ground(names)}=0"
        raise InputError(
            f"no class is free to drive on; name one of {', '.join(names)},"
            f' as in costs:="{line}" or --costs "{line}"'
        )


def _likely_ground(names: Sequence[str]) -> str:
    ground = re.compile("road|path|trail|floor|ground|land", re.I)
    return next(filter(ground.search, names), "NAME")
