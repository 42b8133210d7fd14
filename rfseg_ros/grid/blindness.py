"""Whether a frame, or a part of it, has no usable picture. docs/design.md gives the reasons."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rfseg_ros.arrays import Array
from rfseg_ros.grid.featureless import find_regions
from rfseg_ros.grid.low_texture import (
    COLOUR_BIN,
    COLOUR_BINS,
    MOST_SAMPLES,
    STATISTICS,
    LowTexture,
    resembles_any,
)
from rfseg_ros.grid.tiles import TILE, Tiles
from rfseg_ros.grid.working_image import Grid, WorkingImage

_LEAST_CONTRAST = 5.0  # grey levels
_LEAST_CONTRAST_TO_DETAIL = 0.2  # noise has much detail, which averages out within a tile
_DARK, _BRIGHT, _FAINT = 32, 235, 16  # grey levels, which only choose the words for the cause
_FEWEST_TILES = 4  # from which a frame can be judged
_LEAST_REGION, _FEWEST_IN_REGION = 0.06, 8  # a share of the tiles, and a count for small grids
_TRAINING_MARGIN = 2  # a frame near the limits in training may be past them in flight
_EXPOSURES = np.geomspace(1 / 2, 2, 9)
_BLANK = 0.5  # detail below which a training image is not kept as a sample


class Blindness(NamedTuple):
    cause: str
    cells: Array  # bool [rows, columns]: where there is no picture

    @property
    def is_total(self) -> bool:
        return bool(self.cells.all())


class BlindCheck:
    """Judges working images on one grid. What resembles `low_texture` counts as a picture."""

    def __init__(self, grid: Grid, low_texture: LowTexture) -> None:
        self._grid, self._low_texture = grid, low_texture
        self._tiles = tiles = Tiles(grid)
        self._regions = np.zeros((tiles.rows, tiles.columns), np.bool_)
        self._least = max(round(_LEAST_REGION * self._regions.size), _FEWEST_IN_REGION)
        # The same scene is sharper on a coarser grid. This is 13 for 120x90 cells.
        self._least_sharpness = min(287 / (grid.rows * grid.columns) ** (1 / 3), 27)

    def __call__(self, image: WorkingImage) -> Blindness | None:
        if self._regions.size < _FEWEST_TILES:
            return None
        statistics, known = self._tiles.fill(image.pixels), self._low_texture
        if (cause := self._cause(statistics)) and not resembles_any(statistics, known.frames):
            return Blindness(cause, np.ones(self._grid, np.bool_))
        if self._find_regions(image, self._least):
            return Blindness("a part of the picture is torn or covered", self._cells_of_regions())
        return None

    def warm_up(self) -> None:
        """Compile or load the kernels, which not every frame needs."""
        check, image = BlindCheck(Grid(4, 4), self._low_texture), WorkingImage(Grid(4, 4))
        resembles_any(check._tiles.fill(image.pixels), self._low_texture.frames)
        check._find_regions(image, 1)

    def sample(self, frames: Iterable[Array]) -> LowTexture:
        """What in these good frames is, or nearly is, taken for blindness."""
        image, samples, colours = WorkingImage(self._grid), [], np.zeros(COLOUR_BINS, np.bool_)
        for frame in frames if self._regions.size >= _FEWEST_TILES else ():
            image.fill(frame)
            statistics = self._tiles.fill(image.pixels)
            if statistics[STATISTICS.index("detail")] < _BLANK and self._cause(statistics):
                continue
            self._find_regions(image, self._least // _TRAINING_MARGIN)
            seen = self._tiles.colours(image.pixels)
            colours[tuple(seen[:, self._regions] // COLOUR_BIN)] = True
            if self._cause(statistics, _TRAINING_MARGIN):
                samples.append(statistics)
                for gain in _EXPOSURES:  # any part of such a frame may be featureless
                    colours[tuple((seen * gain).clip(0, 255).astype(int) // COLOUR_BIN)] = True
        return LowTexture(_thinned(samples), _dilated(colours, 1))

    def _cause(self, statistics: Array, margin: float = 1) -> str:
        """Why a whole frame is blind, if it is. A `margin` above 1 makes the limits stricter."""
        intensity, _, _, detail, sharpness, contrast = statistics.tolist()
        is_noise = contrast < margin * _LEAST_CONTRAST_TO_DETAIL * detail
        is_sharp = sharpness >= margin * self._least_sharpness
        if is_sharp and not is_noise and contrast >= margin * _LEAST_CONTRAST:
            return ""
        if intensity < _DARK:
            return "the picture is dark, as under a lens cap"
        if intensity > _BRIGHT:
            return "the picture is white, as when it is overexposed"
        if is_noise and detail > _FAINT:
            return "the picture is only noise"
        if contrast < _FAINT:
            return "the picture has no contrast, as in fog or under mud"
        return "the picture is blurred, as through a smeared lens"

    def _find_regions(self, image: WorkingImage, least: int) -> bool:
        known = self._low_texture.colours
        return find_regions(image.pixels, self._tiles.values, least, known, self._regions)

    def _cells_of_regions(self) -> Array:
        """Two tiles wider, as the tiles on and beside a region's edge are not featureless."""
        tiles = _dilated(self._regions, 2)
        rows, columns = (
            np.minimum(np.arange(cells) // TILE, count - 1)
            for cells, count in zip(self._grid, tiles.shape, strict=True)
        )
        return tiles[rows][:, columns]


def _dilated(marked: Array, radius: int) -> Array:
    windows = sliding_window_view(np.pad(marked, radius), (2 * radius + 1,) * marked.ndim)
    return windows.reshape(*marked.shape, -1).any(axis=-1)


def _thinned(samples: list[Array]) -> Array:
    """One of each group that agrees to within a fifth, and no more than a model may hold."""
    table = np.array(samples, np.float32).reshape(-1, len(STATISTICS))
    _, first = np.unique(np.rint(4 * np.log2(table + 1)), axis=0, return_index=True)
    return table[first[:: len(first) // MOST_SAMPLES + 1]]
