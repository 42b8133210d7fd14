"""Frame selection for labelling: core-set selection and uncertainty sampling."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.recordings.recording import RecordedFrame, Recording

MOST_CANDIDATES = 2000
_THUMBNAIL = 16, 12
_REDUCED_SIZE = 480, 360  # the same for any model, as frames are named after a thumbnail
_ALIKE = 0.5  # of the median distance between frames


class Candidate(NamedTuple):
    name: str
    thumbnail: Array
    uncertainty: float


def scan_frames(
    recording: Recording,
    progress: Progress = quietly,
    uncertainty: Callable[[Array], float] | None = None,
) -> list[Candidate]:
    """Evenly spaced frames. The others are not decoded, and the length need not be known."""
    found: list[tuple[int, Candidate]] = []
    step, number = max(-(-recording.length // MOST_CANDIDATES), 1), 0

    def spaced() -> Iterator[RecordedFrame]:
        nonlocal number
        for number, entry in enumerate(progress(recording.counted_entries(), "looking")):
            if number % step == 0:
                yield entry

    for entry, (frame, _) in recording.read(spaced(), _REDUCED_SIZE):
        sparse = 1 + min(frame.shape[:2]) // (8 * _THUMBNAIL[1])
        thumbnail = cv2.resize(frame[::sparse, ::sparse], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        found.append(
            (
                number,
                Candidate(entry.name, thumbnail.ravel(), uncertainty(frame) if uncertainty else 0),
            )
        )
        if len(found) > MOST_CANDIDATES:
            step *= 2
            found = [each for each in found if each[0] % step == 0]
    return [candidate for _, candidate in found]


def select_core_set(candidates: list[Candidate], count: int, had: Container[str] = ()) -> list[str]:
    """Each pick brings all frames as near to a picked one as it can, so freaks come last.

    Returns names. Those that the user has `had` before count as picked, and are not given again.
    """
    distances = _distances(candidates)

    def gain(nearest: Array) -> Array:
        return -np.minimum(distances, nearest).sum(axis=1)

    return _select(candidates, count, had, distances, gain)


def select_uncertain(
    candidates: list[Candidate], count: int, had: Container[str] = ()
) -> list[str]:
    """The most uncertain first, but one that looks like an earlier pick counts for less."""
    distances = _distances(candidates)
    uncertainties = np.array([each.uncertainty for each in candidates])
    alike = _ALIKE * np.median(distances) + 1

    def gain(nearest: Array) -> Array:
        return uncertainties * (nearest / alike).clip(0, 1)

    return _select(candidates, count, had, distances, gain)


def _select(
    candidates: list[Candidate],
    count: int,
    had: Container[str],
    distances: Array,
    gain: Callable[[Array], Array],
) -> list[str]:
    """`gain` rates the candidates, given each one's distance to the nearest pick so far."""
    before = np.array([each.name in had for each in candidates])
    nearest, picked = distances[before].min(axis=0, initial=np.inf), before.copy()
    for _ in range(count):
        if not nearest.any():  # each frame is, or is a copy of, one that is picked
            break
        best = np.where(nearest == 0, -np.inf, gain(nearest)).argmax()
        picked[best], nearest = True, np.minimum(nearest, distances[best])
    return [candidates[index].name for index in np.flatnonzero(picked & ~before)]


def _distances(candidates: list[Candidate]) -> Array:
    return distances_between([each.thumbnail for each in candidates])


def distances_between(vectors: Sequence[Array]) -> Array:
    """float32 [vectors, vectors]: Euclidean."""
    rows = np.array(vectors, float)
    products = rows @ rows.T
    squares = products.diagonal()
    return np.sqrt((squares + squares[:, None] - 2 * products).clip(0)).astype(np.float32)
