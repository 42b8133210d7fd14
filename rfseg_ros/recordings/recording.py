"""What all kinds of recording have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError, warn
from rfseg_ros.images.decoder import SURVEYED_FRAMES, Decoder
from rfseg_ros.images.input_checks import InputWarnings
from rfseg_ros.images.reduced import ReducedFrame, Size
from rfseg_ros.progress import Counted
from rfseg_ros.settings import CameraSettings

USUAL_RATE = 30.0
SECOND = 10**9


def is_rectified(topic: str) -> bool:
    """By image_pipeline's names."""
    return "image_rect" in topic


class RecordedFrame(NamedTuple):
    """A frame that is yet to be decoded."""

    name: str  # its file's stem, or its number
    decode: Callable[[Size | None], ReducedFrame]  # as little as gives this size, or else whole
    stamp: int  # nanoseconds, by the camera
    logged: int  # nanoseconds, by the recorder
    frame_id: str = "camera"


class Companion(NamedTuple):
    """A bag's message that tells how the camera sees, or where it is."""

    role: str  # camera_info, odom, /tf or /tf_static
    logged: int
    data: bytes  # serialized as ROS 2 does


class Recording(ABC):
    """Iterates over BGR frames, reading each as it comes."""

    is_sequence = True  # otherwise its frames may be unrelated
    is_rectified = False
    length: int  # as claimed; 0 if unknown
    rate = USUAL_RATE

    def __init__(self, path: Path, files: list[Path], camera: CameraSettings) -> None:
        self.path, self.files = path, files
        self._decoder = self._create_decoder(camera)
        self.checks = InputWarnings(self._decoder)
        self._warnings: set[str] = set()

    @abstractmethod
    def entries(self) -> Iterator[RecordedFrame]: ...

    def counted_entries(self) -> Counted:
        """For a progress bar."""
        return Counted(self.entries(), self.length)

    def companion_roles(self) -> list[str]:
        return []

    def companions(self, roles: Collection[str]) -> Iterator[Companion]:
        return iter(())

    def camera_info(self) -> Any:
        """Its first sensor_msgs/CameraInfo, if it has one."""
        return None

    def read(
        self, entries: Iterable[RecordedFrame], least: Size | None = None
    ) -> Iterator[tuple[RecordedFrame, ReducedFrame]]:
        """Leaves out bad frames, as the nodes do."""
        good, bad, first = 0, 0, ""
        for entry in entries:
            try:
                decoded = entry.decode(least)
            except InputError as error:
                bad, first = bad + 1, first or f"frame {entry.name}: {error}"
            else:
                good += 1
                self.checks.add(decoded.frame)
                yield entry, decoded
        if not good:
            raise InputError(f"{self.path} has no usable frame. {first}")
        if bad:
            self._warn(f"left out {bad} bad frames of {self.path}; the first is {first}")

    def __iter__(self) -> Iterator[Array]:
        return (frame for _, (frame, _) in self.read(self.entries()))

    def check_outputs(self, *outputs: Path) -> None:
        """Refuse any that is the recording, or would become a part of it."""
        sources = {path.resolve() for path in [self.path, *self.files]}
        for path in outputs:
            if path.resolve() in sources:
                raise InputError(f"{path} is the input; choose another output")
            if path.suffix.lower() == ".mcap" and path.resolve().parent in sources:
                raise InputError(f"{path} would become a part of the input; choose another folder")

    def _create_decoder(self, camera: CameraSettings) -> Decoder:
        def survey() -> None:
            with suppress(InputError):
                for entry in islice(self.entries(), SURVEYED_FRAMES):
                    entry.decode(None)

        return Decoder(camera, survey)

    def _warn(self, message: str) -> None:
        """Once, however often the recording is read."""
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)

    def _stamp(self, number: int) -> int:
        """For a recording without stamps. They start at one second, as zero means none."""
        return SECOND + round(number * SECOND / self.rate)
