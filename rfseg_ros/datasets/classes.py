"""From a class list and the user's options to the classes of a dataset."""

from collections.abc import Sequence

from rfseg_ros.datasets.class_lists import Entry, read_class_list
from rfseg_ros.datasets.labelmap import VOID_NAMES, Labelmap, key
from rfseg_ros.datasets.layouts import Layout
from rfseg_ros.datasets.masks import Masks
from rfseg_ros.datasets.unpainted import QUESTION, Rest, Unpainted, find_rest
from rfseg_ros.errors import InputError


def list_classes(layout: Layout) -> list[Entry]:
    if layout.class_list:
        return read_class_list(layout.class_list)
    return layout.usual_classes or layout.labels.find_classes()


def make_labelmap(
    layout: Layout,
    entries: list[Entry],
    ignored: Sequence[str],
    unpainted: str | None,
    scored: Sequence[str] = (),
    earlier: Sequence[str] = (),
) -> Labelmap:
    """`scored` are the classes of a model to score, and `earlier` those of the last one trained."""
    if unpainted not in (None, "rest", "ignore"):
        raise InputError(f"unpainted must be rest or ignore, not {unpainted!r}")
    ignored = [ignored] if isinstance(ignored, str) else ignored
    known, labels = scored or earlier, layout.labels
    rest = find_rest(entries, known)
    is_painted = rest.listed is not None and labels.has_shapes_of(rest.listed)
    others = {key(each.name) for each in entries if each != rest.listed} - VOID_NAMES
    meaning: Unpainted | None
    if answers := [name for name in ignored if _means_rest(name, rest, others)]:
        meaning, is_painted = "ignore", False
    elif unpainted:
        meaning = "rest" if unpainted == "rest" else "ignore"
    else:
        meaning = labels.usual_unpainted(entries, had_rest=rest.name in known and not is_painted)
        if scored and not is_painted:
            meaning = _as_model_has_it(meaning, rest, others, scored)
    if meaning == "ask" and not isinstance(labels, Masks):  # which ask once they find such pixels
        raise InputError(f"{layout.root} may use {rest.name!r} for unpainted pixels; {QUESTION}")
    if is_painted and (meaning != "rest" or rest.name == "unpainted"):
        rest = rest._replace(listed=None)  # so it stays a class like any other
    source = str(layout.class_list or layout.root)
    if labels.needs_names and not layout.class_list:
        source += ", which has no labelmap.txt"
    ignored = [name for name in ignored if name not in answers]
    return Labelmap(entries, source, ignored, rest, meaning, earlier)


def _means_rest(name: str, rest: Rest, others: set[str]) -> bool:
    if rest.listed and name == rest.listed.name:
        return True
    return key(name) in {rest.name, "background"} - others


def _as_model_has_it(
    usual: Unpainted | None, rest: Rest, others: set[str], model_classes: Sequence[str]
) -> Unpainted | None:
    if rest.name in model_classes:
        return usual and "rest"
    # One class alone cannot be scored, and a plain class list goes by name in any letter case.
    if len(others) < 2 or (not usual and (not rest.listed or rest.name in map(key, model_classes))):
        return usual
    return "ignore"
