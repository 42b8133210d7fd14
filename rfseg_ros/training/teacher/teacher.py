"""A frozen network with a linear head, which is fitted to the user's labels."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.training.disk_cache import Example, Selection, evenly_spaced, spaced_indices
from rfseg_ros.training.examples import count_labels
from rfseg_ros.training.teacher.linear_head import fit_head
from rfseg_ros.training.teacher.refinement import refine
from rfseg_ros.training.workers import all_cores

Features = Callable[[Array], Array]  # from a BGR image to float32 [rows, columns, channels]

MOST_IMAGES = 100  # labelled ones that the head is fitted to
_FEW_IMAGES = 10  # whose mirror images are worth the network's time
_ROUNDS, _FRAMES_A_ROUND = 3, 40
_PIXELS = 30_000  # that are drawn from the labelled images, and again from each round's frames
_BALANCE = 0.45  # a pixel's chance to be drawn is its class's frequency to minus this power
_FIRST_L2, _LATER_L2 = 0.08, 0.025
_AT_ONCE = 40  # images in memory while they are filled in
_SPARSE = 0.5  # the share of unlabeled pixels from which an image is filled in


class Teacher:
    """The head learns from the `labelled` images, and then also from its own labels of `frames`.

    That self-training shows it the borders of things, which scribbles avoid.
    """

    def __init__(
        self,
        features: Features,
        labelled: Sequence[Example],
        frames: Sequence[Example],
        classes: int,
        rng: np.random.Generator,
        progress: Progress = quietly,
    ) -> None:
        self._features, self._classes = features, classes
        labelled = _with_every_class(labelled, classes)
        if len(labelled) <= _FEW_IMAGES:
            mirrored = [(image[:, ::-1], labels[:, ::-1]) for image, labels in labelled]
            labelled = [*labelled, *mirrored]
        drawn = self._draw_pixels(labelled, rng, progress)
        self._head = fit_head(*drawn, classes, _FIRST_L2, rng)
        frames = evenly_spaced(frames, _ROUNDS * _FRAMES_A_ROUND)
        for first in progress(range(min(_ROUNDS, len(frames))), "self-training"):
            some = Selection(frames, np.arange(first, len(frames), _ROUNDS))
            own = self._draw_pixels(list(self.fill_in(some)), rng)
            inputs, labels = map(np.concatenate, zip(drawn, own, strict=True))
            self._head = fit_head(inputs, labels, classes, _LATER_L2, rng)

    def fill_in(self, examples: Sequence[Example]) -> Iterator[Example]:
        """The examples, with its labels in the unlabeled pixels of the sparse ones."""

        def fill(index: int) -> Example:
            image, labels = examples[index]
            if is_sparse(labels):
                labels = np.where(labels == UNLABELED, self.label(image), labels)
            return image, labels

        with all_cores() as workers:
            for first in range(0, len(examples), _AT_ONCE):
                yield from workers.map(fill, range(len(examples))[first : first + _AT_ONCE])

    def label(self, image: Array, shape: tuple[int, ...] = ()) -> Array:
        """uint8 class ids, of the image's height and width or else of `shape`."""
        probabilities = refine(self._head(self._features(image)), image)
        height, width = (shape or image.shape)[:2]
        labels, highest = np.zeros((height, width), np.uint8), np.zeros((height, width), np.float32)
        # A class at a time, as a large frame of all of them would take gigabytes.
        for label in np.unique(probabilities.argmax(axis=2)):
            probability = cv2.resize(probabilities[..., label], (width, height))
            labels[probability > highest] = label
            np.maximum(highest, probability, out=highest)
        return labels

    def doubt(self, image: Array) -> float:
        """The mean chance that a patch's best class is wrong."""
        return 1 - float(self._head(self._features(image)).max(axis=2).mean())

    def _draw_pixels(
        self, examples: Sequence[Example], rng: np.random.Generator, progress: Progress = quietly
    ) -> tuple[Array, Array]:
        """Their features and labels, with rare classes favoured."""
        pixels = np.array([count_labels(labels, self._classes) for _, labels in examples])
        weights = np.zeros(UNLABELED + 1)
        weights[: self._classes] = np.maximum(pixels.sum(axis=0), 1) ** -_BALANCE
        shares = pixels @ weights[: self._classes]
        counts = np.ceil(_PIXELS * shares / shares.sum()).astype(int)
        inputs, targets = [], []
        for (image, labels), count in zip(progress(examples, "fitting"), counts, strict=True):
            chances = weights[labels.ravel()]
            drawn = rng.choice(labels.size, count, p=chances / chances.sum())
            places = np.unravel_index(drawn, labels.shape)
            inputs.append(interpolate(self._features(image), places, labels.shape))
            targets.append(labels[places])
        return np.concatenate(inputs), np.concatenate(targets)


def is_sparse(labels: Array) -> bool:
    """In an image that is mostly labelled, the rest was left out on purpose."""
    return bool(np.mean(labels == UNLABELED) > _SPARSE)


def _with_every_class(labelled: Sequence[Example], classes: int) -> Sequence[Example]:
    """Evenly spaced images, and the one with the most pixels of each class."""
    pixels = np.array([count_labels(labels, classes) for _, labels in labelled])
    spaced = spaced_indices(len(labelled), MOST_IMAGES)
    return Selection(labelled, np.union1d(spaced, pixels.argmax(axis=0)))


def interpolate(features: Array, places: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """[pixels, channels]: bilinearly, at these rows and columns of an image of this shape."""
    ys, xs = (
        ((place + 0.5) * patches / side - 0.5).clip(0, patches - 1).astype(np.float32)
        for place, patches, side in zip(places, features.shape, shape, strict=False)
    )
    (down, top), (across, left) = np.modf(ys), np.modf(xs)
    top, left, down, across = top.astype(int), left.astype(int), down[:, None], across[:, None]
    bottom, right = np.ceil(ys).astype(int), np.ceil(xs).astype(int)
    upper = features[top, left] * (1 - across) + features[top, right] * across
    lower = features[bottom, left] * (1 - across) + features[bottom, right] * across
    return upper * (1 - down) + lower * down
