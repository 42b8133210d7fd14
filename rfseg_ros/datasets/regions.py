"""Regions of an image as runs of pixels, from polygons and from COCO's run lengths."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.label_format import Size
from rfseg_ros.labels import UNLABELED

_FARTHEST = 1e7  # pixels


class Region(NamedTuple):
    """`bounds` are the start and end of each run in turn, counted along the rows or the columns."""

    label: int
    bounds: Array
    by_columns: bool = False

    @property
    def area(self) -> int:
        return int(self.bounds[1::2].sum() - self.bounds[::2].sum())


def polygon(label: int, points: Array, size: Size) -> Region:
    """The pixels whose centres lie inside. OpenCV would add all that the outline touches."""
    if not (abs(points) < _FARTHEST).all():
        raise ValueError("a polygon has bad points")
    (height, width), start = size, points.astype(float) - 0.5
    (x0, y0), (x1, y1) = start.T, np.roll(start, -1, axis=0).T
    top, bottom = np.ceil(np.sort([y0, y1], axis=0)).clip(0, height).astype(int)
    # One crossing for each edge and each row that it spans.
    edge = np.repeat(np.arange(len(points)), bottom - top)
    ys = np.arange(len(edge)) + (bottom - np.cumsum(bottom - top))[edge]
    xs = x0[edge] + (ys - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    return Region(label, np.sort(ys * width + np.ceil(xs).clip(0, width).astype(int)))


def box(left: float, top: float, width: float, height: float, size: Size) -> Region:
    """A box does not say which of its pixels are the object, so they are all unlabeled."""
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], float)
    return polygon(UNLABELED, np.add(corners, (left, top)), size)


def run_lengths(label: int, counts: Array, size: Size) -> Region:
    """`counts` alternate between outside and inside, down the columns."""
    if (counts < 0).any() or counts.sum() != size[0] * size[1]:
        raise ValueError(f"its run lengths do not add up to {size[1]}x{size[0]} pixels")
    return Region(label, np.cumsum(counts)[: len(counts) // 2 * 2], by_columns=True)


def paint(size: Size, unpainted: int, boxes: Iterable[Region], regions: Iterable[Region]) -> Array:
    """These formats have no order of depth, so smaller regions cover larger ones."""
    labels = np.full(size, unpainted, np.uint8)
    for label, bounds, by_columns in *boxes, *sorted(regions, key=lambda each: -each.area):
        if len(bounds):
            lines = labels.T if by_columns else labels
            length = lines.shape[1]
            first, end = bounds[0] // length, -(-bounds[-1] // length)
            runs = np.diff(bounds, prepend=first * length, append=end * length)
            inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
            lines[first:end][inside.reshape(-1, length)] = label
    return labels
