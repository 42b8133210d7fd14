"""Choosing the frames of a recording that are worth labelling."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.shots import Recording, Shot

MOST_CANDIDATES = 2000
_THUMBNAIL = 16, 12
_GLANCE = 480, 360  # the same for any model, as frames are named after a thumbnail
_ALIKE = 0.5  # of the median distance between frames


class Candidate(NamedTuple):
    name: str
    thumbnail: Array
    doubt: float


def survey(
    recording: Recording, shots: Iterable[Shot], doubt: Callable[[Array], float] | None
) -> list[Candidate]:
    """Evenly spaced frames. The others are not decoded, and the length need not be known."""
    found: list[tuple[int, Candidate]] = []
    step, number = max(-(-recording.length // MOST_CANDIDATES), 1), 0

    def spaced() -> Iterator[Shot]:
        nonlocal number
        for number, shot in enumerate(shots):
            if number % step == 0:
                yield shot

    for shot, (frame, _) in recording.read(spaced(), lambda shot: shot.glance(_GLANCE)):
        sparse = 1 + min(frame.shape[:2]) // (8 * _THUMBNAIL[1])
        thumbnail = cv2.resize(frame[::sparse, ::sparse], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        found.append(
            (number, Candidate(shot.name, thumbnail.ravel(), doubt(frame) if doubt else 0))
        )
        if len(found) > MOST_CANDIDATES:
            step *= 2
            found = [each for each in found if each[0] % step == 0]
    return [candidate for _, candidate in found]


def pick_varied(candidates: list[Candidate], count: int, had: Container[str] = ()) -> list[str]:
    """Each pick brings all frames as near to a picked one as it can, so freaks come last.

    Returns names. Those that the user has `had` before count as picked, and are not given again.
    """
    distances = _distances(candidates)

    def worth(nearest: Array) -> Array:
        return -np.minimum(distances, nearest).sum(axis=1)

    return _pick(candidates, count, had, distances, worth)


def pick_doubtful(candidates: list[Candidate], count: int, had: Container[str] = ()) -> list[str]:
    """The most doubtful first, but one that looks like an earlier pick counts for less."""
    distances, doubts = _distances(candidates), np.array([each.doubt for each in candidates])
    alike = _ALIKE * np.median(distances) + 1

    def worth(nearest: Array) -> Array:
        return doubts * (nearest / alike).clip(0, 1)

    return _pick(candidates, count, had, distances, worth)


def _pick(
    candidates: list[Candidate],
    count: int,
    had: Container[str],
    distances: Array,
    worth: Callable[[Array], Array],
) -> list[str]:
    """`worth` rates the candidates, given each one's distance to the nearest pick so far."""
    before = np.array([each.name in had for each in candidates])
    nearest, picked = distances[before].min(axis=0, initial=np.inf), before.copy()
    for _ in range(min(count, int((~before).sum()))):
        best = np.where(picked, -np.inf, worth(nearest)).argmax()
        picked[best], nearest = True, np.minimum(nearest, distances[best])
    return [candidates[index].name for index in np.flatnonzero(picked & ~before)]


def _distances(candidates: list[Candidate]) -> Array:
    thumbnails = np.array([each.thumbnail for each in candidates], float)
    products = thumbnails @ thumbnails.T
    squares = products.diagonal()
    return np.sqrt(squares + squares[:, None] - 2 * products).astype(np.float32)
