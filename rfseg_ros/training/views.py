"""Random views of the training images. No view is used twice, which holds overfitting back."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.forests.boosted import Stage, StageScorer
from rfseg_ros.forests.ladder import Ladder
from rfseg_ros.forests.model import UNLABELED
from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.working_image import CELL, ZOOMS
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.folds import assign_folds
from rfseg_ros.training.plan import Rung

_BALANCE = 0.35  # a cell's chance to be drawn is its class's frequency to minus this power
_STILL_CHANCE = 0.3
_PASTE_CHANCE = 0.35
_RARE_SHARE = 0.03
_DOUBT_BOOST = 3  # later stages draw only cells in doubt, so each has a greater chance

# Half-widths of uniform changes, and deviations of normal ones; factors are in natural logarithms.
_ZOOM, _STRETCH, _SHIFT, _TILT = 0.45, 0.1, 0.05, 0.03
_GAIN, _GAMMA, _CAST, _SATURATION = 0.15, 0.1, 0.04, 0.2
_SHARPENING, _SHARPENING_SPREAD = 0.5, 0.4


class View(NamedTuple):
    planes: Planes  # valid until the same thread draws again
    drawn: Array  # bool [rows, columns]: the cells to learn from
    labels: Array  # uint8: their classes, in reading order
    priors: Array  # int16 [drawn cells, lanes]: the scores that they inherit
    fold: int


class Views(threading.local):
    """Draws views for the stage `rung`. Each thread gets buffers of its own.

    An image of fold i first goes through `held_out[i]`: the earlier stages, with leaves that have
    not learned from that fold. So the new stage meets the errors that new frames will bring.
    """

    def __init__(self, examples: Examples, held_out: Sequence[Sequence[Stage]], rung: Rung) -> None:
        self._pairs, self._rung = examples.pairs, rung
        self._folds = assign_folds(len(examples.pairs))
        self._earlier = [[StageScorer(each, examples.grid) for each in fold] for fold in held_out]
        self._ladder = Ladder(examples.grid, len(examples.classes), set(ZOOMS))
        pixels = examples.class_pixels
        cells_an_image = pixels / CELL**2 / len(examples.pairs)
        weights = np.maximum(pixels, 1) ** -_BALANCE
        # An average view's chances add up to 1, however sparse its labels are.
        self._chances = np.zeros(UNLABELED + 1, np.float32)
        self._chances[: len(pixels)] = weights / (weights * cells_an_image).sum()
        self._chances *= (_DOUBT_BOOST if held_out[0] else 1) / 4**rung.zoom
        # Sparse labels do not outline objects, so there is nothing to cut out and paste.
        dense = cells_an_image.sum() > np.prod(examples.grid) / 2
        self._rare = np.flatnonzero(dense & (pixels < _RARE_SHARE * pixels.sum()))

    def draw(self, rng: np.random.Generator, cells: int) -> View:
        """A view with about `cells` labelled cells drawn from it, rare classes favoured."""
        ladder, index = self._ladder, int(rng.integers(len(self._pairs)))
        image, labels = self._compose(index, rng)
        ladder.start(_relight(image, rng))
        for stage in self._earlier[self._folds[index]]:
            ladder.climb(stage)
        doubtful = ladder.prepare(self._rung.zoom, self._rung.certainty)
        side = len(labels) // len(doubtful)
        top, left = side // 2 - rng.integers(2, size=2)  # one of the four pixels at a cell's centre
        labels = labels[top::side, left::side]
        chances = cv2.LUT(labels, self._chances * cells)
        drawn = doubtful & (rng.random(labels.shape, np.float32) < chances)
        at = np.nonzero(drawn)
        return View(ladder.planes, drawn, labels[at], ladder.scores[at], int(self._folds[index]))

    def _compose(self, index: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Paste rare classes into other images, where their surroundings cannot give them away."""
        image, labels = _move(*self._pairs[index], rng)
        if len(self._rare) and rng.random() < _PASTE_CHANCE:
            donor = rng.choice(np.flatnonzero(self._folds == self._folds[index]))
            other, other_labels = _move(*self._pairs[int(donor)], rng)
            pasted = np.zeros(256, np.uint8)
            pasted[self._rare] = rng.random(len(self._rare)) < 0.7
            cutout = cv2.LUT(other_labels, pasted)
            cv2.copyTo(other, cutout, image)
            cv2.copyTo(other_labels, cutout, labels)
        return image, labels


def _move(image: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Flip, and mostly also zoom, tilt and shift. Returns new arrays."""
    flipped = rng.random() < 0.5
    if rng.random() < _STILL_CHANCE:
        return (
            (cv2.flip(image, 1), cv2.flip(labels, 1)) if flipped else (image.copy(), labels.copy())
        )
    size = np.array(labels.shape[::-1])
    scale = np.exp(rng.uniform(-_ZOOM, _ZOOM) + rng.uniform(-_STRETCH, _STRETCH, 2))
    tilt, play = rng.normal(0, _TILT), abs(1 - scale) / 2 + _SHIFT
    linear = np.array([[1, -tilt], [tilt, 1]]) * scale * [-1 if flipped else 1, 1]
    centre = (size - 1) / 2
    origin = centre + rng.uniform(-play, play) * size - (linear * centre).sum(axis=1)

    def warp(source: Array, interpolation: int, border: int) -> Array:
        matrix, flags = np.column_stack([linear, origin]), cv2.WARP_INVERSE_MAP | interpolation
        return cv2.warpAffine(source, matrix, size.tolist(), None, flags, border, (UNLABELED,))

    # Interpolation blurs. Unless that is undone, trees take a real frame's crispness for texture.
    moved = warp(image, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
    amount = rng.normal(_SHARPENING, _SHARPENING_SPREAD)
    sharpened = cv2.addWeighted(moved, 1 + amount, cv2.blur(moved, (3, 3)), -amount, 0)
    return sharpened, warp(labels, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)


def _relight(image: Array, rng: np.random.Generator) -> Array:
    """Change saturation, white balance, exposure and gamma."""
    saturation = np.exp(rng.normal(0, _SATURATION))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gains = np.exp(rng.normal(0, _GAIN) + rng.normal(0, _CAST, (3, 1)))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, _GAMMA))
    return cv2.LUT(cv2.transform(image, mixing * gains), curve.round().astype(np.uint8))
