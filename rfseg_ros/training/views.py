"""Random views of the training images. No view is used twice, which holds overfitting back."""

import threading
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.forests.model import UNLABELED
from rfseg_ros.forests.planes import Planes
from rfseg_ros.forests.working_image import CELL, WorkingImage
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.training.examples import Examples

_BALANCE = 0.3  # a cell's chance to be drawn is its class's frequency to minus this power
_STILL_CHANCE = 0.3
_PASTE_CHANCE = 0.35
_RARE_SHARE = 0.03

# Half-widths of uniform changes, and deviations of normal ones; factors are in natural logarithms.
_ZOOM, _STRETCH, _SHIFT, _TILT = 0.45, 0.1, 0.05, 0.03
_GAIN, _GAMMA, _CAST, _SATURATION = 0.15, 0.1, 0.04, 0.2
_SHARPENING, _SHARPENING_SPREAD = 0.5, 0.4


class View(NamedTuple):
    planes: Planes  # valid until the same thread draws again
    drawn: Array  # bool [rows, columns]: the cells to learn from
    labels: Array  # uint8: their classes, in reading order


class Views(threading.local):
    """Draws views. Each thread gets buffers of its own."""

    def __init__(self, examples: Examples) -> None:
        self._pairs = examples.pairs
        self._image, self._planes = WorkingImage(examples.grid), Planes(examples.grid)
        pixels = examples.class_pixels
        cells_an_image = pixels / CELL**2 / len(examples.pairs)
        weights = np.maximum(pixels, 1) ** -_BALANCE
        # An average view's chances add up to 1, however sparse its labels are.
        self._chances = np.zeros(UNLABELED + 1, np.float32)
        self._chances[: len(pixels)] = weights / (weights * cells_an_image).sum()
        # Sparse labels do not outline objects, so there is nothing to cut out and paste.
        dense = cells_an_image.sum() > np.prod(examples.grid) / 2
        self._rare = np.flatnonzero(dense & (pixels < _RARE_SHARE * pixels.sum()))

    def draw(self, rng: np.random.Generator, cells: int) -> View:
        """A view with about `cells` labelled cells drawn from it, rare classes favoured."""
        image, labels = self._compose(rng)
        self._image.fill(_relight(image, rng))
        self._planes.fill(self._image.pixels)
        labels = labels[CELL // 2 :: CELL, CELL // 2 :: CELL]
        drawn = rng.random(labels.shape, np.float32) < self._chances[labels] * cells
        return View(self._planes, drawn, labels[drawn])

    def _compose(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Paste rare classes into other images, where their surroundings cannot give them away."""

        def pick() -> tuple[Array, Array]:
            return _move(*self._pairs[rng.integers(len(self._pairs))], rng)

        image, labels = pick()
        if len(self._rare) and rng.random() < _PASTE_CHANCE:
            (other, other_labels), pasted = pick(), np.zeros(256, np.uint8)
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
