"""Telling which format a split's labels have, and pairing them with its images."""

import re
from pathlib import Path

from rfseg_ros.datasets import class_lists
from rfseg_ros.datasets.coco import Coco, is_coco
from rfseg_ros.datasets.label_format import Format, Pair
from rfseg_ros.datasets.labelme import Drawing, Drawings, is_drawing
from rfseg_ros.datasets.masks import Masks
from rfseg_ros.datasets.pairing import Files, index, list_folder, listed, match
from rfseg_ros.datasets.predictions import is_unchanged_prediction
from rfseg_ros.datasets.splits import Source
from rfseg_ros.datasets.yolo import Yolo
from rfseg_ros.errors import InputError, warn

_MASK_NAME = re.compile(r"_(mask|annotation|label)$")  # of one that lies among the images


def find_labels(source: Source, may_lack: bool = False) -> Format:
    """Where the format has a mask for every image, one without is an error unless it `may_lack`."""
    if source.labels and source.labels.is_file():
        return _read_coco(source, source.labels)
    images = _index(source, source.images)
    labels = index(source.labels) if source.labels else {}
    if source.labels and labels and not source.labels.samefile(source.images or source.folder):
        return _read_masks(source, images, labels, may_lack)
    masks = {key: path for key, path in images.items() if _MASK_NAME.search(key)}
    photographs = {key: path for key, path in images.items() if key not in masks}
    if match(photographs, masks):
        return Masks(*_pair(source, photographs, masks, may_lack))
    for folder in dict.fromkeys([source.labels or source.images, source.images, None]):
        files = _index(source, folder, ".json")
        if drawings := {
            key: path for key, path in files.items() if key in images or is_drawing(path)
        }:
            return _read_drawings(source, images, _without_predictions(drawings))
        if len(cocos := list(filter(is_coco, files.values()))) > 1:
            raise InputError(f"{cocos[0]} and {cocos[1]} are COCO files; choose one with --labels")
        if cocos:
            return _read_coco(source, cocos[0])
    texts = _index(source, source.labels or source.images, ".txt")
    texts = {key: path for key, path in texts.items() if path.name not in class_lists.READERS}
    if match(images, texts):
        return Yolo(*_pair(source, images, texts, may_lack=True, may_spare=not source.labels))
    if "obj.names" in list_folder(source.folder):
        raise InputError(f"{source.folder} is YOLO 1.1, which has only boxes; export polygons")
    if texts and source.labels:
        raise InputError(f"the YOLO labels in {source.labels} have no images; pass --images")
    raise InputError(
        f"{source.folder} has no labels: expected the folders images and labels, labelme's files"
        " beside the images, or an export from CVAT, Roboflow or Label Studio; --images and"
        " --labels name other folders"
    )


def _index(source: Source, folder: Path | None, suffix: str = "") -> Files:
    """All that lies under `folder`, or else only what lies in the source's own."""
    return index(folder, True, suffix) if folder else index(source.folder, False, suffix)


def _read_masks(source: Source, images: Files, labels: Files, may_lack: bool) -> Masks:
    if source.images and source.labels:
        images = _without(images, source.images, source.labels)
        labels = _without(labels, source.labels, source.images)
    if not images:
        raise InputError(
            f"{source.folder} has labels, but no images in a folder images or JPEGImages;"
            " --images names another"
        )
    if rival := next(filter(is_drawing, _index(source, source.images, ".json").values()), None):
        raise InputError(
            f"{source.folder} has labels both in {source.labels} and as {rival}; move one kind"
        )
    # CVAT writes no mask for a frame without shapes.
    return Masks(*_pair(source, images, labels, may_lack or source.is_voc))


def _without(files: Files, folder: Path, other: Path) -> Files:
    """Those of a folder's files that are not in the other folder, which may lie inside it."""
    if not other.resolve().is_relative_to(folder.resolve()):
        return files
    inner = f"{other.resolve().relative_to(folder.resolve()).as_posix().casefold()}/"
    return {key: path for key, path in files.items() if not key.startswith(inner)}


def _read_drawings(source: Source, images: Files, drawings: Files) -> Drawings:
    """Renaming or copying files leaves imagePath stale, so the file beside an image has it."""
    found: dict[Path, Path | None] = {
        path: images[key] for key, path in match(images, drawings).items()
    }
    beside = {path: image for path, image in found.items() if image and _are_twins(image, path)}
    if apart := [path for path in drawings.values() if path not in beside]:
        taken = {image.resolve() for image in beside.values()}
        for path in apart:
            if (linked := Drawing(path).linked_image()) and linked.resolve() not in taken:
                found[path] = linked
    drawn = set(filter(None, found.values()))
    if undrawn := [each for each in images.values() if each not in drawn]:
        drawn = set(map(Path.resolve, drawn))
        undrawn = [each for each in undrawn if each.resolve() not in drawn]
    chosen = [(found.get(path), path) for path in listed(drawings, source.listing).values()]
    # What a list leaves out may be another split's.
    return Drawings(chosen, [] if source.listing else undrawn)


def _without_predictions(drawings: Files) -> Files:
    kept = {key: path for key, path in drawings.items() if not is_unchanged_prediction(path)}
    if unchanged := [path for key, path in drawings.items() if key not in kept]:
        which = f"{len(unchanged)} in all, and the first is {unchanged[0]}"
        if not kept:
            raise InputError(f"there are only predictions that nobody has corrected: {which}")
        warn(f"predictions that nobody has corrected do not count as labels: {which}")
    return kept


def _are_twins(image: Path, drawing: Path) -> bool:
    return image.parent == drawing.parent and image.stem.casefold() == drawing.stem.casefold()


def _read_coco(source: Source, path: Path) -> Coco:
    above = [path.parent.parent] if path.parent.name.casefold() == "annotations" else []
    folders = [source.images, source.folder, *(each / "images" for each in above), *above]
    return Coco(path, list(filter(None, folders)))


def _pair(
    source: Source, images: Files, labels: Files, may_lack: bool, may_spare: bool = False
) -> tuple[list[Pair], list[Path]]:
    """And the images without labels. Unless they `may`, there are none, and no label is spare."""
    matches, chosen = match(images, labels), listed(images, source.listing)
    pairs: list[Pair] = [(image, matches[key]) for key, image in chosen.items() if key in matches]
    lacking = [image for key, image in chosen.items() if key not in matches]
    folder = source.labels or source.folder
    if lacking and not (may_lack and pairs):
        raise InputError(f"{lacking[0]} has no label image of the same name in {folder}")
    spare = set(labels.values()) - set(matches.values())
    if spare and not (may_spare or source.listing):
        raise InputError(f"{min(spare)} has no image of the same name")
    return pairs, lacking
