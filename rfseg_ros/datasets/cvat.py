"""Masks in the archive that CVAT imports as "Segmentation mask 1.1"."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import cv2

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import voc_colour
from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing
from rfseg_ros.images.drawing import Palette
from rfseg_ros.labels import LabelClass

BACKGROUND = LabelClass("background", (0, 0, 0))  # to CVAT, all that has no shape


@contextmanager
def writing_masks(path: Path, classes: Sequence[LabelClass]) -> Iterator[Any]:
    """Yields a function that takes an image's stem and its mask."""
    for name, _ in classes:
        if ":" in name or name.startswith("#"):
            raise InputError(f"CVAT's labelmap.txt cannot hold the class name {name!r}")
    # Colours must differ, and CVAT shows a task's own anyway.
    coded = [
        BACKGROUND if each.name == BACKGROUND.name else LabelClass(each.name, voc_colour(id_ + 1))
        for id_, each in enumerate(classes)
    ]
    palette, stems = Palette(coded), []
    with replacing(path) as draft, ZipFile(draft, "w") as archive:

        def add(stem: str, mask: Array) -> None:
            stems.append(stem)
            picture = cv2.imencode(".png", palette.colour(mask))[1]
            # Given instances, CVAT makes no shape of black, which would need a label in the task.
            for folder in "SegmentationClass", "SegmentationObject":
                archive.writestr(f"{folder}/{stem}.png", picture.tobytes())

        yield add
        listed = dict.fromkeys([BACKGROUND, *coded])
        lines = (f"{name}:{','.join(map(str, colour))}::\n" for name, colour in listed)
        archive.writestr("labelmap.txt", "".join(lines))
        archive.writestr("ImageSets/Segmentation/default.txt", "".join(f"{s}\n" for s in stems))


def write_labels(path: Path, classes: Sequence[LabelClass]) -> None:
    """The classes, to paste into the "Raw" label editor of a new task."""
    labels = [
        {
            "name": each.name,
            "color": f"#{bytes(each.colour).hex()}",
            "type": "any",
            "attributes": [],
        }
        for each in classes
    ]
    with replacing(path) as draft:
        draft.write_text(json.dumps(labels, indent=2, ensure_ascii=False), encoding="utf-8")
