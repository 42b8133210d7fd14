"""A model's masks as labelme's files, for the user to correct.

Each holds a checksum of its shapes, which labelme keeps when it saves. So a file that nobody has
changed is never taken for the user's own labels.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.text import expecting, read_text
from rfseg_ros.datasets.unpainted import REST_NAMES
from rfseg_ros.files import replacing
from rfseg_ros.labels import LabelClass

_CHECKSUM = "rfseg_prediction"
# As shares of the image's longer side. Finer outlines have too many points to drag.
_TOLERANCE, _SMALLEST_SIDE = 0.003, 0.012


def write_prediction(image: Path, mask: Array, classes: Sequence[LabelClass]) -> None:
    """Beside the image. The class of unpainted pixels is left unpainted."""
    painted = [id_ for id_, each in enumerate(classes) if each.name not in REST_NAMES]
    is_unpainted = ~np.isin(mask, painted)
    polygons = [
        (area, classes[id_].name, points.astype(float).tolist())
        for id_ in painted
        for area, points in _outline(mask == id_, is_unpainted)
    ]
    # What lies within a polygon is smaller, and so comes later and covers it.
    shapes = [
        {"label": name, "points": points, "group_id": None, "shape_type": "polygon", "flags": {}}
        for _, name, points in sorted(polygons, reverse=True)
    ]
    content: dict[str, Any] = {
        "version": "5.0.1",
        "flags": {},
        "shapes": shapes,
        "imagePath": image.name,
        "imageData": None,
        "imageHeight": mask.shape[0],
        "imageWidth": mask.shape[1],
        _CHECKSUM: _checksum(shapes),
    }
    with replacing(image.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(content), encoding="utf-8")


def _outline(pixels: Array, is_unpainted: Array) -> Iterator[tuple[float, Array]]:
    """Each region's area and corners. A hole that nothing will cover is joined to the outline."""
    side = max(pixels.shape)
    contours, tree = cv2.findContours(
        pixels.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    corners = {
        index: cv2.approxPolyDP(contour, _TOLERANCE * side, True)[:, 0]
        for index, contour in enumerate(contours)
        if cv2.contourArea(contour) >= (_SMALLEST_SIDE * side) ** 2
    }
    corners = {index: points for index, points in corners.items() if len(points) > 2}
    for index, points in corners.items():
        if tree[0, index, 3] < 0:
            for hole in (each for each in corners if tree[0, each, 3] == index):
                inside = cv2.fillPoly(np.zeros(pixels.shape, np.uint8), [contours[hole]], (1,))
                if is_unpainted[inside > 0].any():
                    points = _join(points, corners[hole])
            yield cv2.contourArea(contours[index]), points


def _join(outline: Array, hole: Array) -> Array:
    """One polygon, which runs to the hole and back where the two are closest."""
    gaps = np.linalg.norm(outline[:, None] - hole, axis=2)
    outer, inner = np.unravel_index(gaps.argmin(), gaps.shape)
    return np.vstack([outline[: outer + 1], hole[inner:], hole[: inner + 1], outline[outer:]])


def is_prediction(path: Path) -> bool:
    return f'"{_CHECKSUM}"' in read_text(path)


def is_unchanged_prediction(path: Path) -> bool:
    if not is_prediction(path):
        return False
    with expecting(path, "as labelme saves it"):
        content = json.loads(read_text(path))
        return content.get(_CHECKSUM) == _checksum(content["shapes"])


def _checksum(shapes: list[dict[str, Any]]) -> str:
    outlines = [(each["label"], np.rint(each["points"]).astype(int).tolist()) for each in shapes]
    return f"{zlib.crc32(json.dumps(outlines).encode()):08x}"
