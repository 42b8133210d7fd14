"""Training images kept on disk, so that memory does not grow with the dataset."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from rfseg_ros.arrays import Array

Example = tuple[Array, Array]  # a BGR image and its class ids


class DiskCache(Sequence[Example]):
    """Examples in a file that has no name, and so vanishes with the process."""

    def __init__(self, folder: Path | None) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._entries: list[tuple[int, tuple[int, ...]]] = []  # each one's start and shape

    def append(self, image: Array, labels: Array) -> None:
        start = self._file.tell()
        self._file.write(image.tobytes() + labels.tobytes())
        self._file.flush()
        self._entries.append((start, labels.shape))

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        """Any thread may read."""
        start, shape = self._entries[index]
        image, labels = np.empty((*shape, 3), np.uint8), np.empty(shape, np.uint8)
        os.preadv(self._file.fileno(), [image.data, labels.data], start)
        return image, labels


class Selection(Sequence[Example]):
    def __init__(self, examples: Sequence[Example], indices: Array) -> None:
        self._examples, self._indices = examples, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return self._examples[int(self._indices[index])]


def evenly_spaced(examples: Sequence[Example], most: int) -> Selection:
    return Selection(examples, spaced_indices(len(examples), most))


def spaced_indices(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
