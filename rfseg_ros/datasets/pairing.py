"""Finding files, and matching images with their labels by name."""

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from rfseg_ros.datasets.text import read_text_lines
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import in_natural_order, is_image

Files = dict[str, Path]  # by their paths in a folder, without suffix or letter case

_LABEL_ENDINGS = "", "_l", "_mask"  # CamVid's own, and Roboflow's
_WORD = re.compile(r"[^\W\d_]+(?:\d+[^\W\d_]+)*|\d+")  # such as img, 001 or leftimg8bit


def list_folder(folder: Path) -> dict[str, Path]:
    """By name, in lower case."""
    return {path.name.casefold(): path for path in folder.iterdir()}


def index(folder: Path, deep: bool = True, suffix: str = "") -> Files:
    """Images, or files with this suffix."""
    found: Files = {}
    paths = folder.glob("**/*" if deep else "*")
    suiting = (p for p in paths if (p.suffix.lower() == suffix if suffix else is_image(p)))
    for path in in_natural_order(suiting):
        inside = path.relative_to(folder)
        if not any(part.startswith(".") for part in inside.parts):
            first = found.setdefault(inside.with_suffix("").as_posix().casefold(), path)
            if first != path:
                raise InputError(f"{first} and {path.name} have the same name; rename one")
    return found


def endings(path: str) -> list[str]:
    """A path from another machine, and then ever less of it, down to its last part."""
    foreign = PureWindowsPath(path)  # which takes either kind of slash
    parts = foreign.parts[1:] if foreign.anchor else foreign.parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


def listed(files: Files, listing: Path | None) -> Files:
    """Those that a text file names, or all without one."""
    if not listing:
        return files
    chosen = {}
    for number, line in read_text_lines(listing):
        name = line.strip('"').casefold()
        name = name.rpartition(".")[0] if is_image(Path(PureWindowsPath(name).name)) else name
        if not (key := next((each for each in endings(name) if each in files), None)):
            raise InputError(f"{listing}, line {number}: there is no image {line[:200]!r}")
        chosen[key] = files[key]
    if not chosen:
        raise InputError(f"{listing} lists no images")
    return chosen


def match(images: Files, labels: Files) -> Files:
    """The labels by their images' keys: of the same name, or else with the same common part."""
    matches = {
        key: labels[key + ending]
        for key in images
        for ending in reversed(_LABEL_ENDINGS)
        if key + ending in labels
    }
    if matches or not images or not labels:
        return matches
    # Such as the "image" of 001_image.png and the "annotation" of 001_annotation.png.
    markers = _shared_words(images) ^ _shared_words(labels)
    image_keys, label_keys = (_by_common_part(each, markers) for each in (images, labels))
    return {
        key: labels[label_keys[part]]
        for part, key in image_keys.items()
        if part and part in label_keys
    }


def _shared_words(keys: Iterable[str]) -> set[str]:
    shared = set.intersection(*(set(_WORD.findall(key)) for key in keys))
    return {word for word in shared if not word.isdecimal()}


def _by_common_part(files: Files, markers: set[str]) -> dict[tuple[str, ...], str]:
    keys: dict[tuple[str, ...], str] = {}
    for key, path in files.items():
        part = tuple(word.lstrip("0") for word in _WORD.findall(key) if word not in markers)
        if (first := keys.setdefault(part, key)) != key:
            raise InputError(f"{files[first]} and {path.name} are too alike to pair up; rename one")
    return keys
