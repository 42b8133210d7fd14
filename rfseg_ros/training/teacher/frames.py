"""The unlabelled frames that a teacher is to label."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.evaluation.duplicates import fingerprint, have_duplicates
from rfseg_ros.grid.blindness import BlindCheck
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress
from rfseg_ros.recordings.recording import Recording
from rfseg_ros.recordings.selection import Candidate, scan_frames, select_core_set
from rfseg_ros.training.disk_cache import DiskCache, spaced_indices
from rfseg_ros.training.examples import Examples

MOST_FRAMES = 400


class Frames:
    """Varied frames at the working size of the `labelled` examples, in their recordings' order.

    None is blind, or a duplicate of another or of a labelled image. Of a frame that is cut into
    pieces, only some may be taken.
    """

    def __init__(self, labelled: Examples, scratch: Path | None = None) -> None:
        self.pairs = DiskCache(scratch)
        self.names: list[str] = []
        self._labelled, self._seen = labelled, labelled.fingerprints
        self._low_texture = labelled.low_texture(labelled.grid)

    @property
    def fingerprints(self) -> Array:
        return self._seen[len(self._labelled.pairs) :]

    def add_recordings(self, recordings: Sequence[Recording], progress: Progress) -> None:
        """A longer recording gives more frames."""
        scans = [scan_frames(each, progress) for each in recordings]
        total = sum(map(len, scans))
        for recording, candidates in zip(recordings, scans, strict=True):
            count = max(MOST_FRAMES * len(candidates) // total, 1)
            self.add(recording, candidates, count, progress)

    def add(
        self, recording: Recording, candidates: list[Candidate], count: int, progress: Progress
    ) -> None:
        labelled, blind = self._labelled, 0
        recording.checks.model_in_colour = labelled.in_colour
        chosen = set(select_core_set(candidates, count))
        entries = progress(recording.counted_entries(), "reading frames")
        least = labelled.framing.least_size(labelled.grid)
        for entry, (frame, _) in recording.read((e for e in entries if e.name in chosen), least):
            pieces = labelled.pieces(labelled.at_working_size(frame))
            for index in spaced_indices(len(pieces), max(count // len(chosen), 1)):
                blind += not self._add_unless_blind(entry.name, pieces[index])
        if blind:
            warn(f"left out {blind} frames of {recording.path}, in which the camera was blind")

    def _add_unless_blind(self, name: str, frame: Array) -> bool:
        example = frame, np.full(frame.shape[:2], UNLABELED, np.uint8)
        [image] = self._labelled.working_images([example], self._labelled.grid)
        if BlindCheck(image.grid, self._low_texture)(image):
            return False
        if not have_duplicates(own := fingerprint([frame]), self._seen).any():
            self.pairs.append(*example)
            self.names.append(name)
            self._seen = np.vstack([self._seen, own])
        return True
