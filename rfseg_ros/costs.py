"""What it costs to drive on each class."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from rfseg_ros.errors import InputError

Costs = Mapping[str, int | str]
"""By class name: 0 to `LETHAL` for flat ground, or `UPRIGHT`, or `UNKNOWN`."""

LETHAL = 100
UPRIGHT = "upright"  # lethal where it meets the ground, and hides what lies behind it
UNKNOWN = "unknown"  # says nothing of the ground, as the sky

# A name may itself hold commas and equals signs.
_ENTRY = re.compile(rf"\s*(.+?)\s*[=:]\s*(-?\d+(?:\.\d*)?|{UPRIGHT}|{UNKNOWN})\s*(?:,|$)", re.I)


def parse_costs(text: str) -> Costs:
    """From text such as `road=0, verge=60, sky=unknown`."""
    if rest := _ENTRY.sub("", text).strip():
        raise InputError(
            f"costs must read like 'road=0, verge=60, tree={UPRIGHT}, sky={UNKNOWN}', not {rest!r}"
        )
    return {
        name: cost.lower() if cost.isalpha() else round(float(cost))
        for name, cost in _ENTRY.findall(text)
    }


def match_costs(costs: Costs, class_names: Sequence[str]) -> Costs:
    """The same costs, checked, and under the classes' own spelling."""
    names = {name.casefold(): name for name in class_names}
    for name, cost in costs.items():
        if name.casefold() not in names:
            meant = get_close_matches(name.casefold(), names, n=1)
            hint = (
                f"did you mean {names[meant[0]]!r}?"
                if meant
                else f"it has {', '.join(names.values())}"
            )
            raise InputError(f"costs names {name!r}, which is no class of the model; {hint}")
        if cost not in (UPRIGHT, UNKNOWN) and not (type(cost) is int and 0 <= cost <= LETHAL):
            raise InputError(f"the cost of {name!r} must be from 0 to {LETHAL}, not {cost!r}")
    return {names[name.casefold()]: cost for name, cost in costs.items()}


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
