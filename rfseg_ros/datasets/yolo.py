"""YOLO's text files: a line for each polygon, with its class and points from 0 to 1."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets import regions
from rfseg_ros.datasets.class_lists import Entry
from rfseg_ros.datasets.label_format import Format, Pair, Size
from rfseg_ros.datasets.labelmap import Labelmap
from rfseg_ros.datasets.text import read_text_lines
from rfseg_ros.errors import InputError, warn

_BOX_LENGTHS = 4, 5  # numbers; the fifth is a track or a confidence
_FARTHEST = 2  # CVAT lets a shape leave the image


class Yolo(Format):
    needs_names = True

    def __init__(self, pairs: list[Pair], unlabelled: Sequence[Path] = ()) -> None:
        super().__init__(pairs, unlabelled)
        self._has_warned = False
        if all(len(numbers) in _BOX_LENGTHS for _, numbers in self._all_shapes()):
            found = "only boxes" if any(self._all_shapes()) else "no shapes"
            folder = self.paths[0].parent
            raise InputError(f"the YOLO labels in {folder} have {found}; export polygons or masks")

    def find_classes(self) -> list[Entry]:
        return [
            Entry(f"class_{id_}", id_) for id_ in sorted({id_ for id_, _ in self._all_shapes()})
        ]

    def has_shapes_of(self, entry: Entry) -> bool:
        return any(id_ == entry.id for id_, _ in self._all_shapes())

    def read(self, pair: Pair, size: Size, labelmap: Labelmap) -> Array:
        path, by_id, boxes, polygons = pair[1], labelmap.by_id(), [], []
        for id_, numbers in _read_shapes(path):
            if id_ not in by_id:
                raise InputError(f"{path} has id {id_}, which is no class of {labelmap.source}")
            points = numbers[: len(numbers) // 2 * 2].reshape(-1, 2) * size[::-1]
            if len(numbers) in _BOX_LENGTHS:
                (x, y), (width, height) = points
                boxes.append(regions.box(x - width / 2, y - height / 2, width, height, size))
            else:
                polygons.append(regions.polygon(by_id[id_], points, size))
        if boxes and not self._has_warned:
            warn(f"the pixels of boxes without an outline are ignored, as in {path}")
            self._has_warned = True
        return regions.paint(size, labelmap.unpainted, boxes, polygons)

    def _all_shapes(self) -> Iterator[tuple[int, Array]]:
        for path in self.paths:
            yield from _read_shapes(path)


def _read_shapes(path: Path) -> Iterator[tuple[int, Array]]:
    for number, line in read_text_lines(path):
        try:
            id_, *numbers = map(float, line.split())
        except ValueError:
            id_, numbers = -1.0, []
        is_box = len(numbers) in _BOX_LENGTHS
        is_polygon = len(numbers) >= 6 and len(numbers) % 2 == 0
        is_near = (np.abs(numbers[:4] if is_box else numbers) <= _FARTHEST).all()
        if not (id_.is_integer() and id_ >= 0 and (is_box or is_polygon) and is_near):
            raise InputError(
                f"{path}, line {number}: expected YOLO's class id and pairs of x and y from 0 to 1,"
                f" not {line[:60]!r}"
            )
        yield int(id_), np.array(numbers)
