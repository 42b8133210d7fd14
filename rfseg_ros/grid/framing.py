"""The grid on which a frame is labelled, and the windows into which a large one is cut."""

import math
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from rfseg_ros.grid.working_image import CELL, Grid, Window

MAX_GRID_SIDE = 512
MAX_WINDOW_SIDE, MARGIN = 384, 24  # cells; a window's margin only gives context to its core
_SAME_SHAPE = 0.03  # of the aspect ratio, which rounding to whole cells changes as much


class Framing(NamedTuple):
    """By default, every frame is stretched to a model's own grid."""

    keeps_proportions: bool = False  # a frame of another shape gets a grid of the same area
    scale: float = 0.0  # working pixels for each pixel of a frame of any size, unless it is 0

    def grid_for(self, own: Grid, height: int, width: int) -> Grid:
        if self.scale:
            return Grid(*(_even(side * self.scale / CELL) for side in (height, width)))
        stretch = (width / height) / (own.columns / own.rows)
        if not self.keeps_proportions or abs(math.log(stretch)) <= _SAME_SHAPE:
            return own
        return grid_of_area(own.rows * own.columns, height, width)

    def reduced(self, own: Grid, share: float) -> tuple["Framing", Grid]:
        """The framing and grid for this share of the working size along each side."""
        if share == 1:
            return self, own
        grid = Grid(*(_even(side * share) for side in own))
        return self._replace(scale=self.scale * share), grid

    def least_size(self, own: Grid) -> tuple[int, int] | None:
        """The width and height down to which a frame may be reduced beforehand, if it may be."""
        return None if self.scale else own.working_size

    def largest_grid(self, own: Grid) -> Grid:
        """Of those that are labelled at once, by area."""
        return Grid(MAX_WINDOW_SIDE, MAX_WINDOW_SIDE) if self.scale else own


def grid_of_area(cells: float, height: int, width: int) -> Grid:
    """About this many cells in the proportions of a frame."""
    scale = (cells / (height * width)) ** 0.5
    return Grid(*(min(_even(side * scale), MAX_GRID_SIDE) for side in (height, width)))


@lru_cache(maxsize=8)
def windows_for(framing: Framing, own: Grid, height: int, width: int) -> tuple[Window, ...]:
    """All have one size, and their cores cover the frame. Only a fixed scale gives several."""
    whole = framing.grid_for(own, height, width)
    fits = max(whole) <= MAX_GRID_SIDE and math.prod(whole) <= MAX_WINDOW_SIDE**2
    if fits or not framing.scale:
        return (Window.all_of(whole),)
    return tuple(
        Window(whole, rows, columns, (core_rows, core_columns))
        for (rows, core_rows), (columns, core_columns) in product(*map(_cut, whole))
    )


def _cut(cells: int) -> list[tuple[range, range]]:
    """Along one axis, each window's cells and those of its core."""
    count = max(math.ceil((cells - 2 * MARGIN) / (MAX_WINDOW_SIDE - 2 * MARGIN)), 1)
    stride = 2 * math.ceil((cells - 2 * MARGIN) / count / 2)
    side = stride + 2 * MARGIN
    starts = [min(index * stride, cells - side) for index in range(count)]
    borders = [0, *(start + MARGIN for start in starts[1:]), cells]
    cores = (range(*each) for each in pairwise(borders))
    return [(range(start, start + side), core) for start, core in zip(starts, cores, strict=True)]


def _even(cells: float) -> int:
    """So that the coarse stage can halve it."""
    return 2 * max(round(cells / 2), 1)
