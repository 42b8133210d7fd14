"""COCO's JSON file, which holds the polygons and run lengths of many images."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets import regions
from rfseg_ros.datasets.class_lists import Entry
from rfseg_ros.datasets.label_format import Format, Pair, Size, check_size
from rfseg_ros.datasets.labelmap import Labelmap, key
from rfseg_ros.datasets.pairing import endings
from rfseg_ros.datasets.text import expecting, read_text
from rfseg_ros.errors import InputError, warn

_FORM = "a COCO file of polygons or run lengths"


class _Annotation(NamedTuple):
    image_id: Any
    category_id: Any
    polygons: Sequence[Array] = ()
    counts: str | Array | None = None
    size: Sequence[int] | None = None  # of the image that the counts fill
    box: Sequence[float] | None = None  # if there is nothing better


def is_coco(path: Path) -> bool:
    content = path.read_bytes()
    return all(each in content for each in (b'"images"', b'"annotations"', b'"categories"'))


def subset_of(path: Path) -> str:
    """Such as train2017, of instances_train2017.json."""
    return re.sub("^instances_", "", path.stem, flags=re.IGNORECASE)


class Coco(Format):
    def __init__(self, path: Path, folders: Sequence[Path]) -> None:
        """The images are in one of these `folders`, or in its subfolder for this file's subset."""
        self._path = path
        folders = [inner for each in folders for inner in (each / subset_of(path), each)]
        folders = list(filter(Path.is_dir, dict.fromkeys(folders)))
        with expecting(path, _FORM):
            content = json.loads(read_text(path), object_hook=_compact)
            self._categories = content["categories"]
            self._names = {each["id"]: each["name"].strip() for each in self._categories}
            self._sizes: dict[Path | None, tuple[object, object]] = {}
            images = {}
            for each in content["images"]:
                images[each["id"]] = image = self._find_image(each["file_name"], folders)
                self._sizes[image] = each.get("height"), each.get("width")
            if len(images) < len(content["images"]):
                raise ValueError("two images have the same id")
            self._annotations = self._group(content["annotations"], images)
            self._used = {each.category_id for each in content["annotations"]}
            self._check_annotations(content["annotations"])
        super().__init__([(image, path) for image in self._annotations])

    def find_classes(self) -> list[Entry]:
        """Roboflow adds a category for the whole project, as the parent of the real ones."""
        with expecting(self._path, _FORM):
            return [
                Entry(name)
                for id_, name in sorted(self._names.items())
                if id_ in self._used or not self._is_parent(id_)
            ]

    def has_shapes_of(self, entry: Entry) -> bool:
        return any(key(self._names[each]) == key(entry.name) for each in self._used)

    def read(self, pair: Pair, size: Size, labelmap: Labelmap) -> Array:
        source, boxes, found = f"{self._path}, for {pair[0]},", [], []
        check_size(source, size, *self._sizes[pair[0]])
        with expecting(self._path, _FORM):
            for each in self._annotations[pair[0]]:
                label = labelmap.label_of(self._names[each.category_id], self._path)
                found += [regions.polygon(label, points, size) for points in each.polygons]
                if each.counts is not None:
                    check_size(source, size, *(each.size or size))
                    found.append(regions.run_lengths(label, _decompress(each.counts), size))
                if each.box:
                    left, top, width, height = each.box
                    boxes.append(regions.box(left, top, width, height, size))
        return regions.paint(size, labelmap.unpainted, boxes, found)

    def _find_image(self, name: str, folders: Sequence[Path]) -> Path:
        """Label Studio gives the paths of its own server."""
        for ending in endings(name):
            for folder in folders:
                if (path := folder / ending).is_file():
                    return path
        raise InputError(
            f"the COCO file {self._path} lists the image {name[:200]!r}, which is missing;"
            " --images names the folder of images"
        )

    def _group(
        self, annotations: list[Any], images: dict[Any, Path]
    ) -> dict[Path | None, list[_Annotation]]:
        groups: dict[Path | None, list[_Annotation]] = {image: [] for image in images.values()}
        for each in annotations:
            if not isinstance(each, _Annotation):
                raise ValueError("an annotation lacks its image_id or category_id")
            if each.image_id not in images or each.category_id not in self._names:
                raise ValueError(
                    f"the image {each.image_id} or the category {each.category_id} is not listed"
                )
            groups[images[each.image_id]].append(each)
        return groups

    def _check_annotations(self, annotations: list[_Annotation]) -> None:
        boxes = sum(bool(each.box) for each in annotations)
        if not any(each.polygons or each.counts is not None for each in annotations):
            found = "only boxes" if boxes else "no annotations"
            raise InputError(f"the COCO file {self._path} has {found}; export polygons or masks")
        if boxes:
            warn(f"{self._path} has {boxes} boxes without an outline, whose pixels are ignored")
        if bare := [image for image, group in self._annotations.items() if not group]:
            warn(f"{len(bare)} images have no annotation and are all unpainted, from {bare[0]} on")

    def _is_parent(self, id_: object) -> bool:
        children = (each for each in self._categories if each["id"] != id_)
        name = self._names[id_]
        own = next(each for each in self._categories if each["id"] == id_).get("supercategory")
        return own != name and any(each.get("supercategory") == name for each in children)


def _compact(content: dict[str, Any]) -> Any:
    """Called while parsing, as lists of Python's numbers take eight times the memory."""
    if not {"image_id", "category_id"} <= content.keys():
        return content
    ids, shape = (content["image_id"], content["category_id"]), content.get("segmentation")
    if shape and isinstance(shape, dict):
        counts = shape["counts"]
        counts = counts if isinstance(counts, str) else np.array(counts, np.int32)
        return _Annotation(*ids, counts=counts, size=shape.get("size"))
    polygons = [np.array(each, np.float32).reshape(-1, 2) for each in shape or [] if each]
    return _Annotation(*ids, polygons) if polygons else _Annotation(*ids, box=content.get("bbox"))


def _decompress(counts: str | Array) -> Array:
    """Each character holds 5 bits of a signed number, and a sixth that says whether more follow."""
    if not isinstance(counts, str):
        return counts
    codes = np.frombuffer(counts.encode(), np.uint8).astype(np.int64) - ord("0")
    lasts = np.flatnonzero(codes & 32 == 0)
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    digits = codes & 31
    digits[lasts] -= 2 * (digits[lasts] & 16)
    places = np.arange(len(codes)) - np.repeat(firsts, lasts - firsts + 1)
    numbers = np.add.reduceat(digits << 5 * places, firsts)
    # From the fourth on, they are differences from the last run but one.
    numbers[1::2], numbers[2::2] = np.cumsum(numbers[1::2]), np.cumsum(numbers[2::2])
    return numbers
