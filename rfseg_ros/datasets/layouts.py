"""Finding the images, labels and class list in the folders that labelling tools export."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rfseg_ros.datasets import class_lists
from rfseg_ros.datasets.archive import Archive
from rfseg_ros.datasets.label_files import find_labels
from rfseg_ros.datasets.label_format import Format
from rfseg_ros.datasets.masks import Masks
from rfseg_ros.datasets.pairing import list_folder
from rfseg_ros.datasets.splits import (
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    USUAL_SPLITS,
    Source,
    choose_split,
)
from rfseg_ros.datasets.text import read_text
from rfseg_ros.datasets.yolo import Yolo
from rfseg_ros.errors import InputError, warn

_CAMVID_NAME = re.compile(r"(0001TP|0006R0|0016E5|Seq05VD)_")
_CVAT_HEADER = "# label:color_rgb:parts:actions"


class Layout(NamedTuple):
    root: Path
    split: str | None
    labels: Format
    class_list: Path | None
    usual_classes: list[class_lists.Entry] | None  # where the layout implies them
    archive: Archive | None  # whose files last as long as it does


def find_layout(
    root: Path,
    split: str | None,
    usual: Sequence[str],
    images: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    uses_unlabelled: bool = False,
) -> Layout:
    """Of `split`, or else of the first of the `usual` splits, or of all if there are no splits.

    `root` is a folder, a zip archive, a COCO file or a data.yaml.
    """
    archive = yaml = None
    suffix = root.suffix.lower() if root.is_file() else None
    is_labels = labels is not None and Path(labels) == root
    if is_labels and (suffix == ".zip" or (root.is_dir() and Source(root).completed().labels)):
        labels = None  # as it is a whole export
    if suffix == ".zip":
        archive = Archive(root)
        root = _unwrap(archive.folder)
    elif suffix in (".yaml", ".yml"):
        root, yaml = root.parent, root
    elif suffix == ".json":
        root, labels = root.parent, root
    elif not root.is_dir():
        raise InputError(f"the dataset {root} is not a folder or a zip archive")
    given = Source(root, _find_folder(images, root), _find_folder(labels, root))
    if given.images and not given.images.is_dir():
        raise InputError(f"--images takes a folder, and {images} is none")
    yaml = yaml or _find_yaml(root)
    split, sources = choose_split(given, yaml, split, usual)
    found, *others = (find_labels(each, uses_unlabelled) for each in sources)
    if others:  # only a data.yaml names several
        unlabelled = [path for each in (found, *others) for path in each.unlabelled]
        found = Yolo([pair for each in (found, *others) for pair in each.pairs], unlabelled)
    if (left_out := found.unlabelled) and not uses_unlabelled:
        warn(f"left out {len(left_out)} images without labels, from {left_out[0]} on")
    class_list = yaml if isinstance(found, Yolo) and yaml else None
    class_list = class_list or _find_class_list(given, sources[0], isinstance(found, Yolo))
    usual_classes = None
    if isinstance(found, Masks):
        found.from_cvat = _is_from_cvat(sources[0], class_list)
        usual_classes = _usual_classes(sources[0], found.paths)
    return Layout(root, split, found, class_list, usual_classes, archive)


def _unwrap(folder: Path) -> Path:
    """An archive often holds one folder, which holds the dataset."""
    inner = [each for each in folder.iterdir() if not each.name.startswith(".")]
    if len(inner) != 1 or not inner[0].is_dir():
        return folder
    is_part = inner[0].name.casefold() in (*IMAGE_FOLDERS, *LABEL_FOLDERS, *USUAL_SPLITS)
    return folder if is_part else _unwrap(inner[0])


def _find_folder(path: str | os.PathLike[str] | None, root: Path) -> Path | None:
    """In the working directory, or else in the dataset."""
    if path is None:
        return None
    if not (found := next(filter(Path.exists, [Path(path), root / path]), None)):
        raise InputError(f"{path} does not exist")
    return found


def _find_yaml(folder: Path) -> Path | None:
    """Ultralytics' data.yaml, under any name."""
    found = {
        name: path
        for name, path in list_folder(folder).items()
        if re.fullmatch(r"[^.].*\.ya?ml", name)
        and re.search(rb"(?m)^[^\s\w]*names\W*:", path.read_bytes())
    }
    if len(found) > 1 and "data.yaml" not in found:
        raise InputError(f"{folder} has {' and '.join(sorted(found))}; give one as the dataset")
    return found.get("data.yaml") or next(iter(found.values()), None)


def _find_class_list(given: Source, source: Source, is_yolo: bool) -> Path | None:
    folders = [source.folder, given.folder, source.labels, source.images]
    if given.folder == given.labels or given.folder.name.casefold() in USUAL_SPLITS:
        folders.append(given.folder.resolve().parent)  # the dataset, of which this is a part
    # YOLO's ids go by its own lists, whatever another export has left beside them.
    names = [*(["data.yaml", "classes.txt"] if is_yolo else []), *class_lists.READERS]
    for entries in (list_folder(each) for each in folders if each and each.is_dir()):
        if name := next(filter(entries.__contains__, names), None):
            return entries[name]
    return None


def _is_from_cvat(source: Source, class_list: Path | None) -> bool:
    if not class_list or class_list.name.casefold() != "labelmap.txt":
        return False
    return source.is_voc or read_text(class_list).startswith(_CVAT_HEADER)


def _usual_classes(source: Source, masks: list[Path]) -> list[class_lists.Entry] | None:
    if source.is_voc:
        return class_lists.PASCAL_VOC
    is_segnet = source.labels and source.labels.name.casefold().endswith("annot")
    if is_segnet and all(_CAMVID_NAME.match(each.name) for each in masks):
        return class_lists.CAMVID
    return None
