"""What all kinds of recording have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError, warn
from rfseg_ros.images.reduced import ReducedFrame, Size

Read = TypeVar("Read")

USUAL_RATE = 30.0
SECOND = 10**9


class RecordedFrame(NamedTuple):
    """A frame that is yet to be decoded, which must happen before the next is read."""

    name: str  # its file's stem, or its number
    decode: Callable[[], Array]
    stamp: int  # nanoseconds, by the camera
    logged: int  # nanoseconds, by the recorder
    frame_id: str = "camera"
    shortcut: Callable[[Size], ReducedFrame] | None = None

    def decode_reduced(self, least: Size) -> ReducedFrame:
        """Decode as little as gives this size."""
        return self.shortcut(least) if self.shortcut else ReducedFrame.whole(self.decode())


class Recording(ABC):
    """Iterates over BGR frames, reading each as it comes."""

    is_sequence = True  # otherwise its frames may be unrelated
    length: int  # as claimed; 0 if unknown
    rate = USUAL_RATE

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path, self.files = path, files
        self._warnings: set[str] = set()

    @abstractmethod
    def entries(self) -> Iterator[RecordedFrame]: ...

    def decoded(self, entries: Iterable[RecordedFrame]) -> Iterator[tuple[RecordedFrame, Array]]:
        return self.read(entries, lambda entry: entry.decode())

    def read(
        self, entries: Iterable[RecordedFrame], decode: Callable[[RecordedFrame], Read]
    ) -> Iterator[tuple[RecordedFrame, Read]]:
        """Leaves out bad frames, as the nodes do."""
        good, bad, first = 0, 0, ""
        for entry in entries:
            try:
                frame = decode(entry)
            except InputError as error:
                bad, first = bad + 1, first or f"frame {entry.name}: {error}"
            else:
                good += 1
                yield entry, frame
        if not good:
            raise InputError(f"{self.path} has no usable frame. {first}")
        if bad:
            self._warn(f"left out {bad} bad frames of {self.path}; the first is {first}")

    def __iter__(self) -> Iterator[Array]:
        return (frame for _, frame in self.decoded(self.entries()))

    def check_outputs(self, *outputs: Path) -> None:
        """Refuse any that is the recording, or would become a part of it."""
        sources = {path.resolve() for path in [self.path, *self.files]}
        for path in outputs:
            if path.resolve() in sources:
                raise InputError(f"{path} is the input; choose another output")
            if path.suffix.lower() == ".mcap" and path.resolve().parent in sources:
                raise InputError(f"{path} would become a part of the input; choose another folder")

    def _warn(self, message: str) -> None:
        """Once, however often the recording is read."""
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)

    def _stamp(self, number: int) -> int:
        """For a recording without stamps. They start at one second, as zero means none."""
        return SECOND + round(number * SECOND / self.rate)
