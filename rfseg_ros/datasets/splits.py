"""Finding where each split of a dataset keeps its images and labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rfseg_ros.datasets.coco import is_coco, subset_of
from rfseg_ros.datasets.pairing import endings, index, list_folder
from rfseg_ros.datasets.text import read_yaml
from rfseg_ros.errors import InputError

USUAL_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}
IMAGE_FOLDERS = "jpegimages", "images"
LABEL_FOLDERS = "segmentationclasspng", "segmentationclass", "labels", "masks", "annotations"


class Source(NamedTuple):
    """A folder, with its images and labels where they have a place of their own."""

    folder: Path
    images: Path | None = None
    labels: Path | None = None  # a folder, or a COCO file
    listing: Path | None = None  # of the images to use

    @property
    def is_voc(self) -> bool:
        return bool(self.labels and self.labels.name.casefold().startswith("segmentationclass"))

    def completed(self) -> "Source":
        """With the folders of the usual names."""
        entries = list_folder(self.folder)
        images, labels = (
            next((entries[name] for name in names if name in entries), None)
            for names in (IMAGE_FOLDERS, LABEL_FOLDERS)
        )
        return self._replace(images=self.images or images, labels=self.labels or labels)


Splits = dict[str, list[Source]]


def choose_split(
    given: Source, yaml: Path | None, split: str | None, usual: Sequence[str]
) -> tuple[str | None, list[Source]]:
    """`split`, or else the first of the `usual` splits, or else all if there are no splits."""
    split = split and split.casefold()
    names, whole = [*USUAL_SPLITS, *([split] if split else [])], given.completed()
    if whole.labels and whole.labels.is_file():
        return split, [whole]
    found = _lists(whole, names) or _subfolders(whole, names)
    if not (given.images or given.labels):
        found |= _folders(given.folder, names) | (_in_yaml(whole, yaml, names) if yaml else {})
    found |= _coco_files(whole, names)
    if not split and set(found) <= {"default"}:  # CVAT's name for no split
        return None, [whole]  # its list would hide the masks of earlier exports
    wanted = [_usual(split)] if split else usual
    for name in wanted:
        if name in found:
            return name, found[name]
    choices = ", ".join(sorted(found)) or "none"
    raise InputError(f"{given.folder} has no split {' or '.join(wanted)}; its splits: {choices}")


def _usual(name: str) -> str:
    return USUAL_SPLITS.get(name.casefold(), name.casefold())


def _lists(whole: Source, names: list[str]) -> Splits:
    """train.txt, or ImageSets/Segmentation/train.txt."""
    entries = list_folder(whole.folder)
    paths = [entries[f"{name}.txt"] for name in names if f"{name}.txt" in entries]
    if "imagesets" in entries and (lists := list_folder(entries["imagesets"]).get("segmentation")):
        paths += sorted(lists.glob("[!.]*.txt"))
    return {_usual(path.stem): [whole._replace(listing=path)] for path in paths}


def _subfolders(whole: Source, names: list[str]) -> Splits:
    """images/train, with labels/train."""
    if not (whole.images and whole.labels):
        return {}
    images, labels = list_folder(whole.images), list_folder(whole.labels)
    return {
        _usual(name): [whole._replace(images=images[name], labels=labels[name])]
        for name in names
        if name in images and name in labels
    }


def _folders(root: Path, names: list[str]) -> Splits:
    """train, perhaps with trainannot."""
    entries, found = list_folder(root), {}
    for name, path in entries.items():
        if path.is_dir() and (labels := entries.get(f"{name}annot")):
            found[_usual(name)] = [Source(root, path, labels)]
        elif path.is_dir() and name in names:
            found[_usual(name)] = [Source(path).completed()]
    return found


def _coco_files(whole: Source, names: list[str]) -> Splits:
    """annotations/instances_train2017.json, or train.json, unless there are other labels."""
    found = {}
    for folder in filter(None, [whole.folder, whole.labels]):
        # Those of instances come last, so that they win over captions and keypoints.
        for path in sorted(
            folder.glob("[!.]*.json"), key=lambda each: each.stem != subset_of(each)
        ):
            subset = re.sub(r"20\d\d$", "", subset_of(path).casefold())
            words = [word for word in re.split(r"[\W_]", subset) if word in names]
            if (words or path.stem != subset_of(path)) and is_coco(path):
                found[_usual(words[0] if words else subset)] = [whole._replace(labels=path)]
    has_others = (
        found and whole.labels and (index(whole.labels) or index(whole.labels, True, ".txt"))
    )
    return {} if has_others else found


def _in_yaml(whole: Source, yaml: Path, names: list[str]) -> Splits:
    """Ultralytics' folders or lists of images. Roboflow also names splits that it left out."""
    content, found = read_yaml(yaml), {}
    if "kpt_shape" in content:
        raise InputError(f"{yaml} is of YOLO keypoints; export polygons or masks")
    for name, value in content.items():
        if name.casefold() in names:
            texts = [str(each) for each in (value if isinstance(value, list) else [value])]
            paths = [_locate(yaml.parent, str(content.get("path", "")), each) for each in texts]
            if any(paths) and not all(paths):
                raise InputError(f"{yaml} names {texts[paths.index(None)]!r}, which is missing")
            if any(paths):
                found[_usual(name)] = [_beside_images(whole, each) for each in paths if each]
    return found


def _locate(folder: Path, base: str, path: str) -> Path | None:
    """`base` is often another machine's, and Roboflow's paths begin with a needless `..`."""
    places = [folder / each for each in endings(path) if ".." not in each]
    if base:
        places.insert(1, folder / base / path)
    return next((each for each in [*places, folder / path] if path and each.exists()), None)


def _beside_images(whole: Source, path: Path) -> Source:
    """Ultralytics finds the labels by replacing the last `images` of a path."""
    if path.is_file():
        return whole._replace(listing=path)
    if (inner := Source(path).completed()).images:
        return inner
    for folder in path, *path.parents:
        if folder.name.casefold() == "images":
            labels = folder.with_name("labels") / path.relative_to(folder)
            return Source(path, path, labels if labels.is_dir() else None)
    return inner
