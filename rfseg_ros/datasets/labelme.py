"""labelme's JSON files: shapes drawn over an image."""

import base64
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.text import read_text
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import decode_image
from rfseg_ros.labels import UNLABELED

_LINE_WIDTH, _POINT_RADIUS = 10, 5  # pixels, as in labelme's own export
_FARTHEST = 100_000  # pixels


class Drawing:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._checked():
            self._content = json.loads(read_text(path))
            self.names = [shape["label"] for shape in self._content["shapes"]]
            if not all(isinstance(name, str) and name.strip() for name in self.names):
                raise ValueError("a shape has no name")

    def embedded_image(self) -> Array:
        if not self._content.get("imageData"):
            raise InputError(f"{self.path} has no image of the same name beside it, nor inside it")
        with self._checked():
            return self._decode(self._content["imageData"], cv2.IMREAD_COLOR)

    def paint(self, height: int, width: int, label_of: Callable[[str], int]) -> Array:
        """Class ids. Later shapes cover earlier ones, and what none covers is UNLABELED."""
        size = "{}x{}".format(
            self._content.get("imageWidth") or width, self._content.get("imageHeight") or height
        )
        if size != f"{width}x{height}":
            raise InputError(f"{self.path} is {size}, but its image is {width}x{height}")
        labels = np.full((height, width), UNLABELED, np.uint8)
        with self._checked():
            for name, shape in zip(self.names, self._content["shapes"], strict=True):
                self._draw(labels, shape, (label_of(name),))
        return labels

    def _draw(self, labels: Array, shape: dict[str, Any], label: tuple[int]) -> None:
        kind, exact = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
        if exact.ndim != 2 or exact.shape[1] != 2 or not (abs(exact) < _FARTHEST).all():
            raise ValueError(f"a {kind} has bad points")
        points = np.rint(exact).astype(np.int32)
        if kind in ("polygon", "oriented_rectangle"):
            cv2.fillPoly(labels, [points], label)
        elif kind == "rectangle":
            cv2.rectangle(labels, points.min(0).tolist(), points.max(0).tolist(), label, cv2.FILLED)
        elif kind == "circle":
            centre, on_rim = exact
            radius = round(math.dist(centre, on_rim))
            cv2.circle(labels, points[0].tolist(), radius, label, cv2.FILLED)
        elif kind in ("line", "linestrip"):
            cv2.polylines(labels, [points], False, label, _LINE_WIDTH - 1)  # OpenCV adds a pixel
        elif kind in ("point", "points"):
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

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{self.path} is not as labelme saves it: {cause}") from None
