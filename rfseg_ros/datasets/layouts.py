"""Finding the images, labels and class list in the folders that labelling tools export."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from rfseg_ros.datasets import class_lists
from rfseg_ros.datasets.text import read_text_lines
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import in_natural_order, is_image

Pair = tuple[Path | None, Path]  # a labelme file may hold its image itself

_USUAL_SPLITS = {
    "train": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}
_IMAGE_FOLDERS = "jpegimages", "images"
_LABEL_FOLDERS = "segmentationclasspng", "segmentationclass", "labels", "masks"
_LABEL_ENDINGS = "", "_l", "_mask"  # CamVid's own, and Roboflow's
_CAMVID_NAME = re.compile(r"(0001TP|0006R0|0016E5|Seq05VD)_")


class Layout(NamedTuple):
    split: str | None
    pairs: list[Pair]
    class_list: Path | None
    usual_classes: list[class_lists.Entry] | None = None  # where the layout implies them
    undrawn: Sequence[Path] = ()  # images that the tool has saved nothing for


def find_layout(root: Path, split: str | None, usual: Sequence[str]) -> Layout:
    """Of `split`, or else of the first of the `usual` splits, or of all if there are no splits."""
    if not root.is_dir():
        hint = "; unzip it first" if root.suffix.lower() == ".zip" else ""
        raise InputError(f"the dataset {root} is not a folder{hint}")
    entries = _entries(root)
    split, source = _choose_split(root, entries, split and split.casefold(), usual)
    if source and (labels := entries.get(f"{source.name.casefold()}annot")):
        pairs = _pair(_index(source), labels, _index(labels))
        is_camvid = all(_CAMVID_NAME.match(each.name) for _, each in pairs)
        return Layout(split, pairs, _class_list(entries), class_lists.CAMVID if is_camvid else None)
    if source and source.is_dir():
        inner = _read_folder(source, _entries(source), None)
        return inner._replace(split=split, class_list=inner.class_list or _class_list(entries))
    return _read_folder(root, entries, source)._replace(split=split)


def _choose_split(
    root: Path, entries: dict[str, Path], split: str | None, usual: Sequence[str]
) -> tuple[str | None, Path | None]:
    """Its name, and its folder or list."""
    names = [*_USUAL_SPLITS, *([split] if split else [])]
    found = {name: entries[f"{name}.txt"] for name in names if f"{name}.txt" in entries}
    if "imagesets" in entries and (lists := _entries(entries["imagesets"]).get("segmentation")):
        found |= {each.stem.casefold(): each for each in sorted(lists.glob("[!.]*.txt"))}
    for name, path in entries.items():
        if path.is_dir() and (name in names or f"{name}annot" in entries):
            found[name] = path
    found = {_USUAL_SPLITS.get(name, name): path for name, path in found.items()}
    if not split and set(found) <= {"default"}:  # CVAT's name for no split
        return None, None  # its list would hide the masks of earlier exports
    wanted = [_USUAL_SPLITS.get(split, split)] if split else usual
    for name in wanted:
        if name in found:
            return name, found[name]
    choices = ", ".join(sorted(found)) or "none"
    raise InputError(f"{root} has no split {' or '.join(wanted)}; its splits: {choices}")


def _read_folder(root: Path, entries: dict[str, Path], listing: Path | None) -> Layout:
    class_list = _class_list(entries)
    image_folder = next((entries[name] for name in _IMAGE_FOLDERS if name in entries), None)
    label_folder = next((entries[name] for name in _LABEL_FOLDERS if name in entries), None)
    images = _index(image_folder) if image_folder else _index(root, deep=False)
    if label_folder and (labels := _index(label_folder)):
        if not images:
            raise InputError(f"{root} has labels, but no images in a folder images or JPEGImages")
        if rival := next(filter(_has_shapes, _drawings(image_folder or root, root).values()), None):
            raise InputError(
                f"{root} has labels both in {label_folder} and as {rival}; move one kind"
            )
        if not label_folder.name.casefold().startswith("segmentationclass"):
            pairs = _pair(_listed(images, listing), label_folder, labels, whole=not listing)
            return Layout(None, pairs, class_list)
        # CVAT writes no mask for a frame without shapes.
        chosen = _listed(images, listing)
        drawn = {key: path for key, path in chosen.items() if key in labels}
        undrawn = [path for key, path in chosen.items() if key not in labels]
        pairs = _pair(drawn or chosen, label_folder, labels, whole=not listing)
        return Layout(None, pairs, class_list, class_lists.PASCAL_VOC, undrawn)
    if masks := {key: path for key, path in images.items() if key.endswith("_mask")}:
        photographs = {key: path for key, path in images.items() if key not in masks}
        return Layout(
            None, _pair(_listed(photographs, listing), root, masks, not listing), class_list
        )
    files = _drawings(label_folder or image_folder or root, root)
    if drawings := {key: path for key, path in files.items() if key in images or _has_shapes(path)}:
        pairs = [(images.get(key), path) for key, path in _listed(drawings, listing).items()]
        undrawn = [path for key, path in images.items() if key not in drawings]
        return Layout(None, pairs, class_list, undrawn=undrawn)
    raise InputError(
        f"{root} has no labels: expected the folders images and labels, labelme's .json files,"
        " or an export of masks from CVAT or Roboflow"
    )


def _drawings(folder: Path, root: Path) -> dict[str, Path]:
    return _index(folder, deep=folder != root, suffix=".json")


def _has_shapes(path: Path) -> bool:
    """Whether a JSON file is labelme's, and not a camera's calibration, say."""
    return b'"shapes"' in path.read_bytes()


def _entries(folder: Path) -> dict[str, Path]:
    return {path.name.casefold(): path for path in folder.iterdir()}


def _class_list(entries: dict[str, Path]) -> Path | None:
    return next((entries[name] for name in class_lists.READERS if name in entries), None)


def _index(folder: Path, deep: bool = True, suffix: str = "") -> dict[str, Path]:
    """Images, or files with this suffix, by their paths in the folder without suffix or case."""
    found: dict[str, Path] = {}
    for path in in_natural_order(folder.glob("**/*" if deep else "*")):
        inside = path.relative_to(folder)
        suits = path.suffix.lower() == suffix if suffix else is_image(path)
        if suits and not any(part.startswith(".") for part in inside.parts):
            first = found.setdefault(inside.with_suffix("").as_posix().casefold(), path)
            if first != path:
                raise InputError(f"{first} and {path.name} have the same name; rename one")
    return found


def _listed(files: dict[str, Path], listing: Path | None) -> dict[str, Path]:
    if not listing:
        return files
    chosen = {}
    for number, line in read_text_lines(listing):
        path = Path(*PureWindowsPath(line.strip('"').casefold()).parts)  # either kind of slash
        parts = (path.with_suffix("") if is_image(path) else path).parts
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        if not (key := next((each for each in endings if each in files), None)):
            raise InputError(f"{listing}, line {number}: there is no image {line[:200]!r}")
        chosen[key] = files[key]
    if not chosen:
        raise InputError(f"{listing} lists no images")
    return chosen


def _pair(
    images: dict[str, Path], folder: Path, labels: dict[str, Path], whole: bool = True
) -> list[Pair]:
    """With `whole`, the images are all that there are, so no label may be left over."""
    pairs: list[Pair] = []
    for key, image in images.items():
        if not (match := next((key + end for end in _LABEL_ENDINGS if key + end in labels), None)):
            raise InputError(f"{image} has no label image of the same name in {folder}")
        pairs.append((image, labels[match]))
    if whole and (spare := set(labels.values()) - {label for _, label in pairs}):
        raise InputError(f"{min(spare)} has no image of the same name")
    if not pairs:
        raise InputError(f"{folder} holds no images")
    return pairs
