"""The classes that are scored, when a dataset's and a model's are renamed or merged."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.labelmap import key, tidy
from rfseg_ros.errors import InputError
from rfseg_ros.labels import UNLABELED, LabelClass

REST = "all else"


class MatchedClasses(NamedTuple):
    classes: tuple[LabelClass, ...]
    from_dataset: Array  # uint8 [256]: the id in `classes` for each of the dataset's
    from_model: Array


def new_names(
    true_classes: Sequence[LabelClass],
    model_classes: Sequence[LabelClass],
    mapping: Mapping[str, str],
    against_rest: Sequence[str] = (),
) -> dict[str, str]:
    """For each class of either side that changes its name: `mapping` first, then `against_rest`."""
    names = [each.name for each in (*model_classes, *true_classes)]
    if unknown := [name for name in mapping if key(name) not in map(key, names)]:
        raise InputError(f"neither the model nor the dataset has a class {unknown[0]!r} to map")
    targets = {key(old): tidy(new) for old, new in mapping.items()}
    renamed = {name: targets.get(key(name), name) for name in names}
    for side, classes in ("model", model_classes), ("dataset", true_classes):
        known = dict.fromkeys(renamed[each.name] for each in classes)
        if lacking := [name for name in against_rest if key(name) not in map(key, known)]:
            raise InputError(
                f"the {side} has no class {lacking[0]!r} to score against the rest, only"
                f" {', '.join(known)}; --map OLD=NEW renames one"
            )
    if kept := set(map(key, against_rest)):
        renamed = {old: new if key(new) in kept else REST for old, new in renamed.items()}
    return {old: new for old, new in renamed.items() if old != new}


def match_classes(
    true_classes: Sequence[LabelClass],
    model_classes: Sequence[LabelClass],
    renamed: Mapping[str, str] | None = None,
) -> MatchedClasses:
    """By name, after each class has taken the one that `renamed` gives it."""

    def name_of(each: LabelClass) -> str:
        return (renamed or {}).get(each.name, each.name)

    def table(side: Sequence[LabelClass]) -> Array:
        ids = np.full(256, UNLABELED, np.uint8)
        ids[: len(side)] = [list(scored).index(key(name_of(each))) for each in side]
        return ids

    scored: dict[str, LabelClass] = {}
    for each in model_classes:
        # A class that others are merged into keeps its colour.
        if (name := key(name_of(each))) not in scored or name == key(each.name):
            scored[name] = LabelClass(name_of(each), each.colour)
    classes = tuple(scored.values())
    if unknown := [name_of(each) for each in true_classes if key(name_of(each)) not in scored]:
        raise InputError(
            f"the model lacks these classes of the dataset: {', '.join(unknown)}; it has"
            f" {', '.join(each.name for each in classes)}. Pass --map OLD=NEW to rename a class,"
            " --against-rest CLASS to score one against all else, or --ignore CLASS"
        )
    if len(classes) < 2:
        raise InputError("all classes are merged into one, which leaves nothing to score")
    return MatchedClasses(classes, table(true_classes), table(model_classes))
