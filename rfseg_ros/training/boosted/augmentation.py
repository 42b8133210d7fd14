"""Data augmentation: randomly changed samples of the training images.

No sample is used twice, which holds overfitting back.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.boosted.batches import Batches, batch_cells
from rfseg_ros.forests.boosted.cascade import Cascade
from rfseg_ros.forests.boosted.oblivious_trees import Stage, StageScorer
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.working_image import PYRAMID_LEVELS, Grid
from rfseg_ros.labels import UNLABELED
from rfseg_ros.training.boosted.plan import StageSpec
from rfseg_ros.training.boosted.warping import adjust_colours, blank_buffer, labels_of, warp
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.folds import assign_folds

# A cell's chance to be drawn is its class's frequency to minus this power. Seen from above, the
# classes' shares change much from one area to the next, so they are a poor guide.
_BALANCES = {"forward": 0.35, "overhead": 0.6}
_TAUGHT_BALANCE = 0.2  # a teacher's labels favour the rare classes already
_STILL_CHANCE = 0.3
# From above, anything may lie beside anything, so more classes are pasted, and more often.
_RARE_SHARES = {"forward": 0.03, "overhead": 0.15}
_PASTE_CHANCES = {"forward": 0.35, "overhead": 0.7}
_LOCAL_SIDE = 64  # cells
_ACTIVE_BOOST = 3  # later stages draw only active cells, so each has a greater chance

# Half-widths of uniform changes, and deviations of normal ones; factors are in natural logarithms.
_ZOOM, _STRETCH, _SHIFT, _TILT = 0.45, 0.25, 0.05, 0.06
_NUDGE = 8  # pixels
_GAIN, _LIFT, _CAST, _SATURATION = 0.15, 0.13, 0.04, 0.2
_LOCAL_CAST = 0.07  # more, as local feature maps are not white-balanced
_SHARPENING, _SHARPENING_SPREAD = 0.65, 0.5
_EVERY_LABEL = np.ones(UNLABELED + 1, np.uint8)


class AugmentedSample(NamedTuple):
    maps: FeatureMaps  # valid until the same thread draws again
    batches: Batches  # of the cells to learn from
    images: Array  # for each of those: the index of the example,
    labels: Array  # its class as uint8,
    priors: Array  # and its int16 prior scores [lanes]


def sample_grid(examples: Examples) -> Grid:
    """A local stage need not see a whole image, and learns more from many small parts."""
    if examples.is_local:
        return Grid(*(min(side, _LOCAL_SIDE) for side in examples.grid))
    return examples.grid


class Augmenter(threading.local):
    """Draws samples for the stage `spec`. Each thread gets buffers of its own.

    An image of fold i first goes through `held_out[i]`: the earlier stages, with leaves that have
    not learned from that fold. So the new stage meets the errors that new frames will bring.
    """

    def __init__(
        self, examples: Examples, held_out: Sequence[Sequence[Stage]], spec: StageSpec
    ) -> None:
        self._pairs, self._spec = examples.pairs, spec
        self._folds = assign_folds(examples.groups)
        grid, self._is_local = sample_grid(examples), examples.is_local
        self._is_overhead = examples.view == "overhead"
        self._earlier = [[StageScorer(each, grid) for each in fold] for fold in held_out]
        self._cascade = Cascade(grid, len(examples.classes), PYRAMID_LEVELS, self._is_local)
        self._size = np.array(grid.working_size)
        self._buffer = blank_buffer(*self._size)
        pixels = examples.class_pixels
        cells_a_sample = pixels / pixels.sum() * examples.labelled_share * np.prod(grid)
        balance = _TAUGHT_BALANCE if examples.labelled else _BALANCES[examples.view]
        weights = np.maximum(pixels, 1) ** -balance
        # An average sample's chances add up to 1, however sparse its labels are.
        self._chances = np.zeros(UNLABELED + 1, np.float32)
        self._chances[: len(pixels)] = weights / (weights * cells_a_sample).sum()
        self._chances *= (_ACTIVE_BOOST if held_out[0] else 1) / 4**spec.pyramid_level
        # Sparse labels do not outline objects, so there is nothing to cut out and paste.
        dense = examples.labelled_share > 0.5
        self._rare = np.flatnonzero(dense & (pixels < _RARE_SHARES[examples.view] * pixels.sum()))
        self._paste_chance = _PASTE_CHANCES[examples.view]

    def draw(self, rng: np.random.Generator, cells: int) -> AugmentedSample:
        """A sample with about `cells` labelled cells drawn from it, rare classes favoured."""
        cascade, index = self._cascade, int(rng.integers(len(self._pairs)))
        warped, cast = self._warp_and_paste(index, rng), _LOCAL_CAST if self._is_local else _CAST
        cascade.resample(_jitter_colours(self._buffer, warped, cast, rng))
        labels = labels_of(self._buffer)
        for stage in self._earlier[self._folds[index]]:
            list(cascade.run_stage(stage))
        list(cascade.begin_stage(self._spec.pyramid_level, self._spec.exit_threshold))
        active = cascade.active
        side = len(labels) // len(active)
        top, left = side // 2 - rng.integers(2, size=2)  # one of the four pixels at a cell's centre
        labels = labels[top::side, left::side]
        chances = cv2.LUT(labels, self._chances * cells)
        drawn = active & (rng.random(labels.shape, np.float32) < chances)
        batches = batch_cells(drawn, cascade.maps.values)
        at = np.divmod(batches.cells, drawn.shape[1])
        images = np.full(len(batches.cells), index)
        return AugmentedSample(cascade.maps, batches, images, labels[at], cascade.scores[at])

    def _warp_and_paste(self, index: int, rng: np.random.Generator) -> bool:
        """Draw an image on the buffer, and say whether it was warped.

        Rare classes are pasted into it, where their surroundings cannot give them away.
        """
        warped = rng.random() > _STILL_CHANCE
        self._warp(index, warped, _EVERY_LABEL, rng)
        if len(self._rare) and rng.random() < self._paste_chance:
            donor = rng.choice(np.flatnonzero(self._folds == self._folds[index]))
            pasted = np.zeros_like(_EVERY_LABEL)
            pasted[self._rare] = rng.random(len(self._rare)) < 0.7
            self._warp(int(donor), warped, pasted, rng)
        return warped

    def _warp(self, index: int, warped: bool, taken: Array, rng: np.random.Generator) -> None:
        image, labels = self._pairs[index]
        warp(
            image,
            labels,
            self._place(np.array(labels.shape[::-1]), warped, rng),
            taken,
            self._buffer,
        )

    def _place(self, extent: Array, warped: bool, rng: np.random.Generator) -> Array:
        """A matrix for `warp`, for an image of this width and height.

        It may flip, and shifts by whole pixels, or else zooms and tilts too. An overhead image is
        also turned: by quarters, or else by any angle.
        """
        size = self._size
        linear, shift = np.diag([rng.choice([-1.0, 1.0]), 1]), rng.integers(-_NUDGE, _NUDGE + 1, 2)
        if warped:
            scale = np.exp(rng.uniform(-_ZOOM, _ZOOM) + rng.uniform(-_STRETCH, _STRETCH, 2))
            tilt, play = rng.normal(0, _TILT), abs(extent / size - scale) / 2 + _SHIFT
            linear = np.array([[1, -tilt], [tilt, 1]]) * scale * linear.diagonal()
            shift = rng.uniform(-1, 1, 2) * play * size
        elif (extent != size).any():
            shift += np.rint(rng.uniform(-1, 1, 2) * abs(extent - size) / 2).astype(int)
        if self._is_local:  # a sample may overhang, or the image's edges would seldom be drawn
            shift = np.rint(rng.uniform(-1, 1, 2) * np.maximum(extent / 2 - size / 4, _NUDGE))
        if self._is_overhead:
            angle = rng.uniform(0, 2 * np.pi) if warped else rng.integers(4) * np.pi / 2
            cosine, sine = np.round([np.cos(angle), np.sin(angle)], 9)
            linear = np.array([[cosine, -sine], [sine, cosine]]) @ linear
        origin = (extent - 1) / 2 + shift - (linear * (size - 1) / 2).sum(axis=1)
        return np.column_stack([linear, origin]).astype(np.float32)


def _jitter_colours(buffer: Array, warped: bool, cast: float, rng: np.random.Generator) -> Array:
    """A BGR frame of the buffer, with another saturation, white balance, exposure and gamma."""
    # Interpolation blurs. Unless that is undone, trees take a real frame's crispness for texture.
    sharpening = warped * rng.normal(_SHARPENING, _SHARPENING_SPREAD)
    saturation = np.exp(rng.normal(0, _SATURATION))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gains = np.exp(rng.normal(0, _GAIN) + rng.normal(0, cast, (3, 1)))
    lift = rng.normal(0, _LIFT)
    return adjust_colours(buffer, sharpening, (mixing * gains).astype(np.float32), lift)[..., :3]
