"""A dataset's classes, and the names, ids and colours that stand for them in its labels."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from rfseg_ros.datasets.class_ids import keep_ids
from rfseg_ros.datasets.class_lists import Entry
from rfseg_ros.datasets.colours import fill_colours
from rfseg_ros.datasets.unpainted import Rest, Unpainted
from rfseg_ros.errors import InputError
from rfseg_ros.labels import UNLABELED, LabelClass, check_classes

VOID_NAMES = {"unlabeled", "unlabelled", "void", "__ignore__"}


def tidy(name: str) -> str:
    """With single spaces, and accents in one form."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def key(name: str) -> str:
    return tidy(name).casefold()


class Labelmap:
    """Entries of one name form one class. `source` says where they come from.

    `meaning` is that of unpainted pixels, which form the class `rest` or none. Classes keep the ids
    that they have among the `earlier` names.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        source: str,
        ignored: Sequence[str],
        rest: Rest,
        meaning: Unpainted | None,
        earlier: Sequence[str] = (),
    ) -> None:
        self.source, self.rest, self.meaning = source, rest, meaning
        self.entries = [
            each._replace(name=rest.name) if rest.listed and each.name == rest.listed.name else each
            for each in entries
        ]
        named = self.entries
        if meaning == "rest" and not rest.listed:
            named = [Entry(rest.name), *named]
        if unknown := set(map(key, ignored)) - {key(each.name) for each in named}:
            raise InputError(f"{source} has no class {min(unknown)!r} to ignore")
        skipped = VOID_NAMES | set(map(key, ignored))
        if meaning in ("ignore", "ask") and rest.listed:
            skipped.add(key(rest.name))
        firsts: dict[str, Entry] = {}
        for each in named:
            if key(each.name) not in skipped:
                firsts.setdefault(key(each.name), each)
        if len(firsts) > UNLABELED:
            raise InputError(f"{source} has {len(firsts)} classes, and the most is {UNLABELED}")
        order = keep_ids(list(firsts), list(dict.fromkeys(map(key, earlier))))
        self.is_reordered = order != list(firsts)
        self.classes = self._make_classes([firsts[each] for each in order])
        self._by_name = dict.fromkeys(skipped, UNLABELED) | {
            each: id_ for id_, each in enumerate(order)
        }
        self.unpainted = self._by_name[key(rest.name)] if meaning == "rest" else UNLABELED
        """The class id of unpainted pixels."""

    def label_of(self, name: str, path: Path | str) -> int:
        if key(name) not in self._by_name:
            raise InputError(f"{path} has the class {name!r}, which is no class of {self.source}")
        return self._by_name[key(name)]

    def by_id(self) -> dict[int, int]:
        """Our class id for each of the dataset's."""
        return {id_: self._by_name[key(name)] for name, id_, _ in self.entries if id_ is not None}

    def _make_classes(self, entries: list[Entry]) -> tuple[LabelClass, ...]:
        names = [tidy(each.name) for each in entries]
        colours = fill_colours(names, [each.colour for each in entries])
        classes = tuple(map(LabelClass, names, colours))
        try:
            check_classes(classes)
        except InputError as error:
            is_one_short = len(classes) == 1 and self.meaning != "rest"
            hint = "; --unpainted rest makes a class of unpainted pixels" if is_one_short else ""
            raise InputError(f"{self.source}: {error}{hint}") from None
        return classes
