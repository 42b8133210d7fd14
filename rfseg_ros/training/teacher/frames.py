"""The unlabelled frames that a teacher is to label."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.evaluation.duplicates import fingerprint, have_duplicates
from rfseg_ros.grid.blindness import BlindCheck
from rfseg_ros.grid.working_image import WorkingImage
from rfseg_ros.labels import UNLABELED
from rfseg_ros.progress import Progress
from rfseg_ros.recordings.recording import Recording
from rfseg_ros.recordings.selection import Candidate, scan_frames, select_core_set
from rfseg_ros.training.disk_cache import DiskCache
from rfseg_ros.training.examples import Examples

MOST_FRAMES = 400


class Frames:
    """Varied frames at the working size of the `labelled` examples, in their recordings' order.

    None is blind, or a duplicate of another or of a labelled image.
    """

    def __init__(self, labelled: Examples, scratch: Path | None = None) -> None:
        self.pairs = DiskCache(*labelled.grid.working_size, scratch)
        self.names: list[str] = []
        self._labelled, self._seen = labelled, labelled.fingerprints
        self._blind_check = BlindCheck(labelled.grid, labelled.low_texture(labelled.grid))
        self._image = WorkingImage(labelled.grid)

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
        size, blind = self._labelled.grid.working_size, 0
        recording.checks.model_in_colour = self._labelled.in_colour
        chosen = set(select_core_set(candidates, count))
        entries = progress(recording.counted_entries(), "reading frames")
        for entry, (frame, _) in recording.read((e for e in entries if e.name in chosen), size):
            image = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
            self._image.fill(image)
            if self._blind_check(self._image):
                blind += 1
            elif not have_duplicates(own := fingerprint([image]), self._seen).any():
                self.pairs.append(image, np.full(image.shape[:2], UNLABELED, np.uint8))
                self.names.append(entry.name)
                self._seen = np.vstack([self._seen, own])
        if blind:
            warn(f"left out {blind} frames of {recording.path}, in which the camera was blind")
