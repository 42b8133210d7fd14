"""Whether the pixels that nobody painted form a class."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rfseg_ros.datasets.class_lists import Entry

Unpainted = Literal["rest", "ignore", "ask"]

QUESTION = "pass --unpainted rest to make them a class, or --unpainted ignore to leave them out"
TOOLS_NAMES = "background", "_background_", "__background__"  # for unpainted pixels
REST_NAMES = *TOOLS_NAMES, "unpainted"  # the last is ours, where a painted class has the first


class Rest(NamedTuple):
    """The class that unpainted pixels form, or would form."""

    name: str
    listed: Entry | None  # what stands for them in the class list


def find_rest(entries: Sequence[Entry], model_classes: Sequence[str] = ()) -> Rest:
    """Only the tools' own spellings count: a `Background` is a class that somebody painted."""
    by_name = {each.name: each for each in entries}
    listed = next((by_name[name] for name in TOOLS_NAMES if name in by_name), None)
    name = listed.name if listed else next(filter(model_classes.__contains__, TOOLS_NAMES), None)
    name = name or TOOLS_NAMES[0]
    is_taken = any(each != name and each.casefold() == name for each in by_name)
    return Rest("unpainted" if is_taken else name, listed)
