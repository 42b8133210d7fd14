"""Image files as a recording."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rfseg_ros.images.decoder import Decoder
from rfseg_ros.recordings.recording import RecordedFrame, Recording
from rfseg_ros.settings import CameraSettings


class Photographs(Recording):
    is_sequence = False

    def __init__(self, path: Path, files: list[Path], camera: CameraSettings) -> None:
        super().__init__(path, files, camera)
        self.length = len(files)

    def entries(self) -> Iterator[RecordedFrame]:
        for number, path in enumerate(self.files):
            stamp = self._stamp(number)
            yield RecordedFrame(path.stem, partial(self._decoder.file, path), stamp, stamp)

    def _create_decoder(self, camera: CameraSettings) -> Decoder:
        return Decoder.of_files(self.files, camera)
