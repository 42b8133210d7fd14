"""The files in which labelling tools list their classes, and the lists that go without saying."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rfseg_ros.datasets.text import read_text_lines, read_yaml
from rfseg_ros.errors import InputError, warn

Colour = tuple[int, int, int]

_LINE = re.compile(r"([^:]+?)\s*:\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?")


class Entry(NamedTuple):
    """A name, and the id and the colour that stand for it in labels."""

    name: str
    id: int | None = None
    colour: Colour | None = None


def voc_colour(index: int) -> Colour:
    """Pascal VOC's palette deals the index's bits to red, green and blue, from the top down."""
    red, green, blue = (
        sum((index >> 3 * place + part & 1) << 7 - place for place in range(3)) for part in range(3)
    )
    return red, green, blue


def numbered(names: Iterable[str]) -> list[Entry]:
    return [Entry(name, id_) for id_, name in enumerate(names)]


def read_labelmap(path: Path) -> list[Entry]:
    """CVAT's lines of `name:R,G,B::`."""
    entries: list[Entry] = []
    for number, line in read_text_lines(path):
        match = _LINE.fullmatch(line)
        if not match or max(map(int, match.group(2, 3, 4))) > 255:
            raise InputError(f"{path}, line {number}: expected 'name:R,G,B::', not {line[:60]!r}")
        red, green, blue = map(int, match.group(2, 3, 4))
        entries.append(Entry(match[1], len(entries), (red, green, blue)))
    return entries


def read_csv(path: Path) -> list[Entry]:
    """Roboflow's rows of `pixel value, class`, under a header."""
    entries: dict[int, Entry] = {}
    lines = [(number, line) for number, line in read_text_lines(path) if line.strip(',;\t" ')]
    for index, (number, line) in enumerate(lines):
        delimiter = next((each for each in line if each in ",;\t"), ",")
        [cells] = csv.reader([line[:1000]], delimiter=delimiter, skipinitialspace=True)
        value, *names = filter(None, map(str.strip, cells))
        if not index and not value.isdecimal():
            continue
        if not value.isdecimal() or len(names) != 1 or int(value) in entries:
            raise InputError(
                f"{path}, line {number}: expected a new pixel value and a class, not {line[:60]!r}"
            )
        entries[int(value)] = Entry(names[0], int(value))
    return [entries[id_] for id_ in sorted(entries)]


def read_names(path: Path) -> list[Entry]:
    """labelme's list of one name a line, in which a leading __ignore__ has no id."""
    names = [line for _, line in read_text_lines(path)]
    return numbered(names[names[:1] == ["__ignore__"] :])


def read_yolo_names(path: Path) -> list[Entry]:
    """The `names` of Ultralytics' data.yaml: a list, or a map from ids."""
    names = read_yaml(path).get("names")
    if isinstance(names, list):
        names = {str(id_): name for id_, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        id_.isdecimal() and isinstance(name, str) for id_, name in names.items()
    ):
        raise InputError(f"{path}: 'names' must be a list of classes, or a map from ids to classes")
    return [Entry(names[id_], int(id_)) for id_ in sorted(names, key=int)]


def read_class_list(path: Path) -> list[Entry]:
    return READERS.get(path.name.casefold(), read_yolo_names)(path)


def write_class_list(folder: Path, entries: list[Entry]) -> None:
    """For the user to name the classes. It replaces nothing, and training goes on without it."""
    if all(each.colour for each in entries):
        path = folder / "labelmap.txt"
        lines = [f"{name}:{','.join(map(str, colour or ()))}::\n" for name, _, colour in entries]
    else:
        path = folder / "_classes.csv"
        lines = ["Pixel Value, Class\n", *(f"{id_}, {name}\n" for name, id_, _ in entries)]
    try:
        with path.open("x", encoding="utf-8") as file:
            file.writelines(lines)
    except OSError as error:
        warn(f"the classes have no names, and {path} cannot be written: {error.strerror}")
    else:
        warn(f"there was no class list, so wrote {path}; name the classes there and train again")


READERS = {
    "labelmap.txt": read_labelmap,
    "_classes.csv": read_csv,
    "class_names.txt": read_names,
    "labels.txt": read_names,
    "classes.txt": read_names,
}

_VOC_NAMES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse"
    " motorbike person pottedplant sheep sofa train tvmonitor"
)
PASCAL_VOC = [Entry(name, id_, voc_colour(id_)) for id_, name in enumerate(_VOC_NAMES.split())]
CAMVID = [
    Entry("sky", 0, (128, 128, 128)),
    Entry("building", 1, (128, 0, 0)),
    Entry("pole", 2, (192, 192, 128)),
    Entry("road", 3, (128, 64, 128)),
    Entry("sidewalk", 4, (0, 0, 192)),
    Entry("tree", 5, (128, 128, 0)),
    Entry("sign", 6, (192, 128, 128)),
    Entry("fence", 7, (64, 64, 128)),
    Entry("car", 8, (64, 0, 128)),
    Entry("pedestrian", 9, (64, 64, 0)),
    Entry("bicyclist", 10, (0, 128, 192)),
    Entry("unlabeled", 11, (0, 0, 0)),
]
