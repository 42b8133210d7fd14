"""Adding the teacher's labels, which the field calls pseudo-labels, to the user's examples."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.evaluation.duplicates import fingerprint, have_duplicates
from rfseg_ros.progress import Counted, Progress, quietly
from rfseg_ros.recordings.recording import Recording
from rfseg_ros.recordings.selection import distances_between
from rfseg_ros.training.disk_cache import DiskCache, Example, Selection
from rfseg_ros.training.examples import Examples, count_labels
from rfseg_ros.training.teacher.feature_cache import load_features
from rfseg_ros.training.teacher.frames import Frames
from rfseg_ros.training.teacher.teacher import Features, Teacher, is_sparse

FULL_TRUST, HALF_TRUST = 0.9, 0.5
_REGIONS = 4, 3  # across and down, over which an image's features are averaged to compare it
# Of the median distance between frames. On a drive, that is two or three seconds either way.
_NEAR = 0.6
_GAP = 2  # frames on either side of a near one


class PseudoLabeller:
    """The network sees all `frames` now, and its `features` are read again later."""

    def __init__(
        self,
        features: Features,
        frames: Frames,
        seed: int = 0,
        scratch: Path | None = None,
        progress: Progress = quietly,
    ) -> None:
        self._features, self._frames, self._seed, self._scratch = features, frames, seed, scratch
        self._descriptors = self._describe(progress(frames.pairs, "the teacher's features"))
        self.frames = len(frames.pairs)

    def extend(
        self,
        labelled: Examples,
        trust: float,
        held_out: Sequence[Example] = (),
        progress: Progress = quietly,
    ) -> Examples:
        """The examples, and the frames as a teacher labels them that knows only those examples.

        At most about the share `trust` of the result are frames, as the examples are repeated.
        No frame near a `held_out` image is among them, nor helps to fit the teacher.
        """
        frames = Selection(self._frames.pairs, np.flatnonzero(~self._are_near(held_out, progress)))
        rng, classes = np.random.default_rng(self._seed), len(labelled.classes)
        teacher = Teacher(self._features, labelled.pairs, frames, classes, rng, progress)
        pairs, pixels = DiskCache(self._scratch), []
        for part in labelled.pairs, frames:
            for image, labels in progress(Counted(teacher.fill_in(part), len(part)), "labelling"):
                pairs.append(image, labels)
                pixels.append(count_labels(labels, classes))
        repeats = np.ones(len(pairs), int)
        own = len(labelled.pairs)
        repeats[:own] = max(round(len(frames) * (1 - trust) / trust / own), 1)
        return replace(
            labelled,
            pairs=Selection(pairs, np.arange(len(pairs)).repeat(repeats)),
            class_pixels=repeats @ np.array(pixels),
            labelled=labelled,
            corrected=(),
        )

    def _are_near(self, held_out: Sequence[Example], progress: Progress) -> Array:
        """bool [frames]: whether one shows nearly the same scene, or lies beside one that does."""
        count = len(self._descriptors)
        if not (count and held_out):
            return np.zeros(count, np.bool_)
        descriptors = self._describe(progress(held_out, "the teacher's features"))
        distances = distances_between(self._descriptors + descriptors)
        is_near = (distances[count:, :count] < _NEAR * np.median(distances)).any(axis=0)
        held_fingerprints = fingerprint(image for image, _ in held_out)
        is_near |= have_duplicates(self._frames.fingerprints, held_fingerprints)
        return np.convolve(is_near, np.ones(2 * _GAP + 1))[_GAP:-_GAP] > 0

    def _describe(self, pairs: Iterable[Example]) -> list[Array]:
        return [_pool(self._features(image)) for image, _ in pairs]


def make_labeller(
    teacher: str,
    labelled: Examples,
    recordings: Sequence[Recording],
    seed: int,
    scratch: Path | None,
    progress: Progress,
) -> PseudoLabeller | None:
    """None if there is nothing for the teacher to label."""
    features, frames = load_features(teacher), Frames(labelled, scratch)
    frames.add_recordings(recordings, progress)
    if frames.pairs or any(is_sparse(labels) for _, labels in labelled.pairs):
        return PseudoLabeller(features, frames, seed, scratch, progress)
    warn("the teacher is not used, as there are no frames besides the labelled ones")
    return None


def _pool(features: Array) -> Array:
    maps = np.moveaxis(features, 2, 0)
    return np.ravel([cv2.resize(each, _REGIONS, interpolation=cv2.INTER_AREA) for each in maps])
