"""Colours for classes that come without one."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain

from rfseg_ros.datasets.class_lists import Colour, voc_colour

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
_LEAST_DISTANCE = 40  # between two colours that are easily told apart
_NAMES = {
    (70, 70, 70): "background unpainted other rest",
    (110, 180, 240): "sky",
    (90, 190, 60): "grass lawn meadow field crop plant leaf traversable drivable free",
    (20, 110, 40): "tree forest vegetation bush shrub hedge foliage",
    (30, 90, 200): "water river lake sea pond puddle",
    (135, 135, 145): "road street asphalt lane floor",
    (200, 190, 180): "sidewalk pavement concrete gravel rock stone",
    (215, 180, 110): "path trail track sand",
    (130, 85, 45): "soil dirt mud earth ground land trunk log",
    (180, 100, 75): "building house roof wall brick",
    (240, 245, 250): "snow ice cloud",
    (230, 30, 30): "obstacle hazard fire",
    (255, 110, 160): "person people pedestrian human rider cyclist bicyclist",
    (70, 40, 150): "car vehicle truck bus",
    (250, 220, 30): "sign marking line pole",
    (255, 140, 0): "cone barrier fence",
}
_NATURAL = {name: colour for colour, names in _NAMES.items() for name in names.split()}
# For other names: colours that suggest nothing.
_OTHERS = (200, 60, 220), (0, 200, 200), (170, 150, 255), (150, 20, 90), (0, 120, 130)


def fill_colours(names: Sequence[str], given: Sequence[Colour | None]) -> list[Colour]:
    """Each missing colour becomes one that suits the name and differs from all the others."""
    colours = list(given)
    taken = {BLACK, *filter(None, given)}  # black is for unlabeled pixels
    # Common names choose first.
    for id_ in sorted(range(len(names)), key=lambda id_: not _natural(names[id_])):
        if not colours[id_]:
            colours[id_] = colour = _first_distinct([*_natural(names[id_]), *_OTHERS], taken)
            taken.add(colour)
    return list(filter(None, colours))


def _natural(name: str) -> list[Colour]:
    """The colour of the last common word, then a darker and a lighter shade."""
    words = re.findall(r"[a-z]+", name.casefold())
    if {"no", "non", "not"} & set(words):
        return []
    for word in reversed(words):
        for singular in word, word.removesuffix("s"), word.removesuffix("es"):
            if colour := _NATURAL.get(singular):
                return [colour, _blend(colour, BLACK), _blend(colour, WHITE)]
    return []


def _blend(colour: Colour, tint: Colour) -> Colour:
    red, green, blue = ((2 * own + other) // 3 for own, other in zip(colour, tint, strict=True))
    return red, green, blue


def _first_distinct(wishes: Iterable[Colour], taken: set[Colour]) -> Colour:
    for colour in chain(wishes, map(voc_colour, range(64))):
        if all(math.dist(colour, other) >= _LEAST_DISTANCE for other in taken):
            return colour
    return next(each for each in map(voc_colour, range(len(taken) + 1)) if each not in taken)
