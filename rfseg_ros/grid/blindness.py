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
from rfseg_ros.grid.tiles import TILE, VERTICAL, Summary, Tiles
from rfseg_ros.grid.working_image import Grid, WorkingImage

_LEAST_CONTRAST, _EVEN = 5.0, 1.0  # grey levels
_MIDDLE_ROWS = 0.1, 0.8  # of the height: a caption or a bonnet stays sharp in fog
_LEAST_CONTRAST_TO_DETAIL = 0.3  # noise has detail everywhere, which averages out within a tile
_DARK, _BRIGHT, _FAINT = 32, 235, 16  # grey levels, which tell the causes apart
_FEWEST_TILES = 4  # from which a frame can be judged
_LEAST_REGION, _FEWEST_IN_REGION = 0.06, 8  # a share of the tiles, and a count for small grids
_TRAINING_MARGIN = 2  # a frame near the limits in training may be past them in flight
_EXPOSURES = np.geomspace(1 / 2, 2, 9)
_BLANK = 0.5  # detail below which a training image is not kept as a sample
IS_PARTLY_BLIND = "a part of the picture is torn or covered"
_IS_DARK = "the picture is dark, as under a lens cap"
_IS_BLURRED = "the picture is blurred, as through a smeared lens"


class Blindness(NamedTuple):
    cause: str
    cells: Array  # bool [rows, columns]: where there is no picture

    @property
    def is_total(self) -> bool:
        return bool(self.cells.all())


class BlindCheck:
    """Judges working images on one grid. What resembles `low_texture` counts as a picture.

    `ignored` is a bool image of any size, which is set where the frames are not to be judged.
    """

    def __init__(self, grid: Grid, low_texture: LowTexture, ignored: Array | None = None) -> None:
        self._grid, self._low_texture = grid, low_texture
        self._tiles = tiles = Tiles(grid)
        self._regions = np.zeros((tiles.rows, tiles.columns), np.bool_)
        self._seen = ~self._regions if ignored is None else ~self._tiles_touching(ignored)
        self._middle, (top, bottom) = self._seen.copy(), np.multiply(_MIDDLE_ROWS, tiles.rows)
        self._middle[: int(top)] = self._middle[round(bottom) :] = False
        if np.count_nonzero(self._middle) < _FEWEST_TILES:
            self._middle = self._seen
        self._can_judge = np.count_nonzero(self._seen) >= _FEWEST_TILES
        self._least = max(round(_LEAST_REGION * self._regions.size), _FEWEST_IN_REGION)
        # The same scene is sharper on a coarser grid. This is 13 for 120x90 cells.
        self._least_sharpness = min(287 / (grid.rows * grid.columns) ** (1 / 3), 27)

    def __call__(self, image: WorkingImage) -> Blindness | None:
        if not self._can_judge:
            return None
        cause, statistics = self._judge_frame(image)
        if cause and not resembles_any(statistics, self._low_texture.frames):
            return Blindness(cause, np.ones(self._grid, np.bool_))
        if self._find_regions(image, self._least):
            return Blindness(IS_PARTLY_BLIND, self._cells_of_regions())
        return None

    def warm_up(self) -> None:
        """Compile or load the kernels, which not every frame needs."""
        check, image = BlindCheck(Grid(8, 8), self._low_texture), WorkingImage(Grid(8, 8))
        resembles_any(check._judge_frame(image)[1], self._low_texture.frames)
        check._find_regions(image, 1)

    def note_low_texture(self, image: WorkingImage, samples: list[Array], colours: Array) -> None:
        """Add what in this good image is, or nearly is, taken for blindness."""
        if not self._can_judge:
            return
        cause, statistics = self._judge_frame(image, _TRAINING_MARGIN)
        if cause and statistics[STATISTICS.index("detail")] < _BLANK:
            return
        self._find_regions(image, self._least // _TRAINING_MARGIN)
        seen = self._tiles.colours(image.pixels)
        bins = seen // COLOUR_BIN
        noiseless = self._tiles.values[VERTICAL, :, : self._tiles.columns] == 0
        colours[0][tuple(bins[:, self._regions])] = True
        colours[1][tuple(bins[:, self._regions & noiseless])] = True
        if cause:
            samples.append(statistics)
            for gain in _EXPOSURES:  # any part of such a frame may be featureless
                colours[0][tuple((seen * gain).clip(0, 255).astype(int) // COLOUR_BIN)] = True

    def _judge_frame(self, image: WorkingImage, margin: float = 1) -> tuple[str, Array]:
        """Why the whole frame is blind, if it is, and its statistics.

        A `margin` above 1 makes the limits stricter.
        """
        self._tiles.fill(image.pixels)
        whole = self._tiles.summarise(image.pixels, self._seen)
        if cause := self._cause(whole, margin):
            return cause, whole.statistics
        middle = self._tiles.summarise(image.pixels, self._middle)
        cause = self._cause(middle, margin)
        # The middle alone may well be dark or smooth, as over water, but not wholly even.
        if cause in (_IS_DARK, _IS_BLURRED) and middle.contrast > _EVEN:
            cause = ""
        return cause, whole.statistics

    def _cause(self, summary: Summary, margin: float) -> str:
        intensity, _, _, detail, sharpness, _ = summary.statistics.tolist()
        _, least_detail, contrast, contrast_in_rows = summary
        # Within rows, as static often has rolling bands.
        is_noise = contrast_in_rows < margin * _LEAST_CONTRAST_TO_DETAIL * least_detail
        is_sharp = sharpness >= margin * self._least_sharpness
        if is_sharp and not is_noise and contrast >= margin * _LEAST_CONTRAST:
            return ""
        if intensity < _DARK:
            return _IS_DARK
        if intensity > _BRIGHT:
            return "the picture is white, as when it is overexposed"
        if is_noise and detail > _FAINT:
            return "the picture is only noise"
        if contrast < _FAINT:
            return "the picture has no contrast, as in fog or under mud"
        return _IS_BLURRED

    def _find_regions(self, image: WorkingImage, least: int) -> bool:
        known = self._low_texture.colours
        return find_regions(
            image.pixels, self._tiles.values, least, self._seen, known, self._regions
        )

    def _cells_of_regions(self) -> Array:
        """Two tiles wider, as the tiles on and beside a region's edge are not featureless."""
        tiles = _dilated(self._regions, 2)
        return tiles[self._tile_of_cells()]

    def _tile_of_cells(self) -> tuple[Array, Array]:
        """The tile's row for each row of cells, as a column, and its column for each column."""
        rows = (np.arange(self._grid.rows) - self._grid.rows % TILE).clip(0) // TILE
        columns = np.minimum(np.arange(self._grid.columns) // TILE, self._tiles.columns - 1)
        return rows[:, None], columns

    def _tiles_touching(self, image: Array) -> Array:
        """With their neighbours, into which the edge of the marked part reaches."""
        rows, columns = (
            np.arange(cells) * side // cells
            for cells, side in zip(self._grid, image.shape, strict=True)
        )
        tiles = np.zeros_like(self._regions)
        if not tiles.size:
            return tiles
        np.logical_or.at(tiles, self._tile_of_cells(), image[rows[:, None], columns])
        return _dilated(tiles, 1)


def sample_low_texture(images: Iterable[WorkingImage]) -> LowTexture:
    samples: list[Array] = []
    colours = np.zeros(COLOUR_BINS, np.bool_)
    for image in images:
        BlindCheck(image.grid, LowTexture()).note_low_texture(image, samples, colours)
    return LowTexture(_thinned(samples), np.array([_dilated(each, 1) for each in colours]))


def _dilated(marked: Array, radius: int) -> Array:
    windows = sliding_window_view(np.pad(marked, radius), (2 * radius + 1,) * marked.ndim)
    return windows.reshape(*marked.shape, -1).any(axis=-1)


def _thinned(samples: list[Array]) -> Array:
    """One of each group that is much alike, and no more than a model may hold."""
    table = np.array(samples, np.float32).reshape(-1, len(STATISTICS))
    _, first = np.unique(np.rint(8 * np.log2(table + 1)), axis=0, return_index=True)
    return table[first[:: len(first) // MOST_SAMPLES + 1]]
