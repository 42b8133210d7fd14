"""The ways in which the values of a label image may stand for a dataset's classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import Colour, Entry, voc_colour
from rfseg_ros.datasets.colours import BLACK, WHITE
from rfseg_ros.datasets.label_image import LabelImage
from rfseg_ros.datasets.labelmap import Labelmap
from rfseg_ros.datasets.unpainted import QUESTION
from rfseg_ros.errors import InputError
from rfseg_ros.labels import UNLABELED

# Painting tools leave a few stray pixels along edges. These are shares of an image's labels.
MOST_STRAYS, MOST_OF_ONE_STRAY = 0.02, 0.001

Meaning = int | str  # a class id, or the reason to refuse the value


@dataclass(eq=False)
class Encoding:
    """`table` gives the meaning of this `field` of a pixel's value."""

    field: Literal["colour", "level", "palette_index"]
    table: dict[Any, Meaning]
    labelmap: Labelmap
    is_listed: bool = False  # whether these are colours that the class list spells out

    def applies_to(self, image: LabelImage) -> bool:
        return self.field != "palette_index" or image.kind == "palette"

    def fits(self, image: LabelImage) -> bool:
        """Whether it explains all but a few stray pixels."""
        if None not in (meanings := self._look_up(image)):
            return True
        strays = self._strays(image)
        labelled = image.sizes[[each != UNLABELED for each in meanings]].sum()
        return (
            strays.sum() <= MOST_STRAYS * labelled and strays.max() <= MOST_OF_ONE_STRAY * labelled
        )

    def is_certain(self, image: LabelImage) -> bool:
        """Two listed colours in a colour image are no coincidence."""
        return self.is_listed and image.kind != "grey" and len({*self._look_up(image)} - {None}) > 1

    def agrees(self, other: "Encoding", image: LabelImage) -> bool:
        return self._look_up(image) == other._look_up(image)

    def count_strays(self, image: LabelImage) -> int:
        return int(self._strays(image).sum())

    def decode(self, image: LabelImage, path: Path) -> tuple[Array, int]:
        """uint8 [height, width] of class ids, and the number of stray pixels."""
        if not self.fits(image):
            worst = getattr(image.values[self._strays(image).argmax()], self.field)
            hint = f"; if these pixels are unpainted, {QUESTION}" if worst == BLACK else ""
            source = self.labelmap.source
            raise InputError(f"{path} has {_describe(worst)}, which is no class of {source}{hint}")
        labels = []
        for meaning in self._look_up(image):
            if isinstance(meaning, str):
                raise InputError(f"{path} has {meaning}")
            labels.append(UNLABELED if meaning is None else meaning)
        return image.relabel(labels), self.count_strays(image)

    def _look_up(self, image: LabelImage) -> list[Meaning | None]:
        return [
            self.table.get(getattr(each, self.field)) if each else self.labelmap.unpainted
            for each in image.values
        ]

    def _strays(self, image: LabelImage) -> Array:
        return image.sizes * np.array([each is None for each in self._look_up(image)])


def list_encodings(labelmap: Labelmap) -> list[Encoding]:
    """The likeliest first."""
    by_id: dict[int, Meaning] = {UNLABELED: UNLABELED, **labelmap.by_id()}
    is_listed = any(each.colour for each in labelmap.entries)
    colours = Encoding("colour", _by_colour(labelmap), labelmap, is_listed)
    others = [
        Encoding("colour", _by_black_and_white(labelmap), labelmap),
        Encoding("level", by_id, labelmap),
        Encoding("palette_index", by_id, labelmap),
    ]
    return [colours, *others] if is_listed else [*others, colours]


def _by_colour(labelmap: Labelmap) -> dict[Colour, Meaning]:
    """A list without colours implies Pascal VOC's."""
    table: dict[Colour, Meaning] = {}
    for entry in labelmap.entries:
        colour, meaning = entry.colour or voc_colour(entry.id or 0), _meaning(entry, labelmap)
        if table.setdefault(colour, meaning) != meaning:
            table[colour] = (
                f"no one class: {labelmap.source} gives {_describe(colour)} to more than one class"
            )
    if labelmap.meaning:
        table.setdefault(BLACK, labelmap.unpainted)
    return {voc_colour(UNLABELED): UNLABELED} | table


def _by_black_and_white(labelmap: Labelmap) -> dict[Colour, Meaning]:
    """Of two classes, white is the second, unless a colour or a name says otherwise."""

    def is_dark(entry: Entry) -> bool:
        return entry.colour == BLACK or "background" in entry.name.casefold()

    entries = sorted(labelmap.entries, key=lambda each: (each.colour == WHITE, not is_dark(each)))
    if len(entries) > 2 and UNLABELED in labelmap.by_id():
        return {}
    black = _meaning(entries[0], labelmap) if len(entries) > 1 else labelmap.unpainted
    white = _meaning(entries[-1], labelmap)
    if len(entries) > 2:
        white = (
            f"only 0 and 255, like all the other labels, but {labelmap.source} has more than two"
            " classes; list two, or give them the colours 0,0,0 and 255,255,255 in a labelmap.txt"
        )
    return {BLACK: black, WHITE: white}


def _meaning(entry: Entry, labelmap: Labelmap) -> Meaning:
    if labelmap.meaning == "ask" and entry.name == labelmap.rest.name:
        return f"unpainted pixels, which CVAT calls {entry.name!r}; {QUESTION}"
    return labelmap.label_of(entry.name, labelmap.source)


def _describe(value: Colour | int | None) -> str:
    if isinstance(value, tuple):
        return f"the colour {','.join(map(str, value))}"
    return "a value" if value is None else f"id {value}"
