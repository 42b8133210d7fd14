"""The JSON files of labelme and X-AnyLabeling: shapes drawn over an image."""

import base64
import json
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import Entry
from rfseg_ros.datasets.label_format import Format, Pair, Size, check_size
from rfseg_ros.datasets.labelmap import VOID_NAMES, Labelmap, key, tidy
from rfseg_ros.datasets.predictions import is_prediction
from rfseg_ros.datasets.text import expecting, read_text
from rfseg_ros.datasets.unpainted import Unpainted
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import decode_image

_LINE_WIDTH, _POINT_RADIUS = 10, 5  # pixels, as in labelme's own export
_FARTHEST = 100_000  # pixels
_LINES, _POINTS = ("line", "linestrip"), ("point", "points")
_POLYGONS = "polygon", "oriented_rectangle", "rotation", "quadrilateral"
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 128, endpoint=False)


class Drawings(Format):
    def find_classes(self) -> list[Entry]:
        names = {tidy(name) for path in self.paths for name in Drawing(path).names}
        return list(map(Entry, sorted(sorted(names), key=str.casefold)))

    def has_shapes_of(self, entry: Entry) -> bool:
        return any(key(entry.name) in map(key, Drawing(path).names) for path in self.paths)

    def began_as_prediction(self, pair: Pair) -> bool:
        return is_prediction(pair[1])

    def usual_unpainted(self, entries: Sequence[Entry], had_rest: bool) -> Unpainted | None:
        """The tutorial's scribbles and sample patches say nothing about what lies between them."""
        may_be_rest = had_rest or any(each.name == "_background_" for each in entries)
        drawn: set[str] = set()
        for drawing in map(Drawing, self.paths):
            drawn |= set(map(key, drawing.names)) - VOID_NAMES
            if drawing.is_scribbled or (len(drawn) > 1 and not may_be_rest):
                return None
        if not drawn:
            return None
        return "rest" if had_rest or len(drawn) == 1 else "ask"

    def read(self, pair: Pair, size: Size, labelmap: Labelmap) -> Array:
        labels, path = np.full(size, labelmap.unpainted, np.uint8), pair[1]
        Drawing(path).paint(labels, lambda name: labelmap.label_of(name, path))
        return labels


def is_drawing(path: Path) -> bool:
    """Whether a JSON file is labelme's, and not a camera's calibration, say."""
    return b'"shapes"' in (content := path.read_bytes()) and b'"category_id"' not in content


class Drawing:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._checked():
            self._content = json.loads(read_text(path))
            self.names = [shape["label"] for shape in self._content["shapes"]]
            if not all(isinstance(name, str) and name.strip() for name in self.names):
                raise ValueError("a shape has no name")

    @property
    def is_scribbled(self) -> bool:
        return any(each.get("shape_type") in _LINES + _POINTS for each in self._content["shapes"])

    def linked_image(self) -> Path | None:
        """The file at `imagePath`, which may have been saved on Windows."""
        with self._checked():
            path = (
                self.path.parent / PureWindowsPath(self._content.get("imagePath") or "").as_posix()
            )
            return path if path.is_file() else None

    def embedded_image(self) -> Array:
        if not self._content.get("imageData"):
            raise InputError(
                f"{self.path} has no image of the same name beside it, nor inside it, nor at its"
                f" imagePath {self._content.get('imagePath')!r}"
            )
        with self._checked():
            return self._decode(self._content["imageData"], cv2.IMREAD_COLOR)

    def paint(self, labels: Array, label_of: Callable[[str], int]) -> None:
        """Later shapes cover earlier ones."""
        check_size(self.path, labels.shape, *map(self._content.get, ["imageHeight", "imageWidth"]))
        with self._checked():
            for name, shape in zip(self.names, self._content["shapes"], strict=True):
                self._draw(labels, shape, (label_of(name),))

    def _draw(self, labels: Array, shape: dict[str, Any], label: tuple[int]) -> None:
        kind, exact = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
        if exact.ndim != 2 or exact.shape[1] != 2 or not (abs(exact) < _FARTHEST).all():
            raise ValueError(f"a {kind} has bad points")
        points = np.rint(exact).astype(np.int32)
        if kind in _POLYGONS:
            cv2.fillPoly(labels, [points], label)
        elif kind == "cuboid":
            cv2.fillPoly(labels, [cv2.convexHull(points)], label)
        elif kind == "ellipse":
            cv2.fillPoly(labels, [np.rint(_ellipse_within(exact)).astype(np.int32)], label)
        elif kind == "rectangle":
            cv2.rectangle(labels, points.min(0).tolist(), points.max(0).tolist(), label, cv2.FILLED)
        elif kind == "circle":
            centre, on_rim = exact
            radius = round(math.dist(centre, on_rim))
            cv2.circle(labels, points[0].tolist(), radius, label, cv2.FILLED)
        elif kind in _LINES:
            cv2.polylines(labels, [points], False, label, _LINE_WIDTH - 1)  # OpenCV adds a pixel
        elif kind in _POINTS:
            for point in points.tolist():
                cv2.circle(labels, point, _POINT_RADIUS, label, cv2.FILLED)
        elif kind == "mask":
            found = np.argwhere(self._decode(shape["mask"], cv2.IMREAD_GRAYSCALE))
            found += exact[0, ::-1].astype(int)
            labels[tuple(found[((found >= 0) & (found < labels.shape)).all(axis=1)].T)] = label
        else:
            raise ValueError(f"the shape type {kind!r} is unknown")

    def _decode(self, text: str, flags: int) -> Array:
        encoded = np.frombuffer(base64.b64decode(text), np.uint8)
        return decode_image(encoded, flags, f"an image in {self.path}")

    def _checked(self) -> AbstractContextManager[None]:
        return expecting(self.path, "as labelme saves it")


def _ellipse_within(corners: Array) -> Array:
    """Points on the ellipse that touches the four sides of a rotated rectangle."""
    first, second, third, fourth = corners
    along = np.outer(np.cos(_ELLIPSE_ANGLES), second - first)
    across = np.outer(np.sin(_ELLIPSE_ANGLES), fourth - first)
    return (first + third + along + across) / 2
