"""Reading video files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from rfseg_ros.arrays import Array, check_frame_size
from rfseg_ros.errors import InputError
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.reduced import ReducedFrame, Size
from rfseg_ros.recordings.recording import USUAL_RATE, RecordedFrame, Recording
from rfseg_ros.settings import CameraSettings

_TEXT_CODEC = "ansi"  # in which FFmpeg would show any text file
# Older releases refuse a file whose title is not UTF-8.
_ANY_METADATA = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class FrameConverter:
    """Turns one stream's frames into BGR, upright as a player shows them."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._reformatter = decoder, VideoReformatter()
        self._matrix: Array | None = None

    def __call__(self, frame: Any, _: Size | None) -> ReducedFrame:
        check_frame_size(frame.width, frame.height)
        if self._matrix is None:
            tag = frame.side_data.get("DISPLAYMATRIX")
            self._matrix = np.frombuffer(tag, np.int32).reshape(3, 3) if tag else np.eye(3)
        # FFmpeg knows the depth of all but these.
        if frame.format.name.startswith("gray16"):
            layout = "gray16le"
        elif frame.format.is_rgb and frame.format.components[0].bits == 16:
            layout = "bgr48le"
        else:
            layout = "gray" if frame.format.name == "gray" else "bgr24"
        pixels = self._reformatter.reformat(frame, format=layout).to_ndarray()
        return ReducedFrame.whole(_turned(self._decoder.pixels(pixels), self._matrix))


def _turned(picture: Array, matrix: Array) -> Array:
    """The display matrix takes the pixel (x, y) to (ax + cy, bx + dy)."""
    (a, b), (c, d) = matrix[:2, :2]
    if abs(b) > abs(a):
        picture, a, d = cv2.transpose(picture), c, b
    if a < 0:
        picture = cv2.flip(picture, 1)
    return cv2.flip(picture, 0) if d < 0 else picture


class Video(Recording):
    def __init__(self, path: Path, camera: CameraSettings) -> None:
        super().__init__(path, [path], camera)
        with self._opened() as stream:
            self.rate = float(stream.average_rate or stream.guessed_rate or USUAL_RATE)
            seconds = (stream.container.duration or 0) / av.time_base
            self.length = stream.frames or round(seconds * self.rate)
            # The duration may be that of a longer sound track.
            self._slack = 0 if stream.frames else self.rate if stream.container.streams.audio else 1

    def entries(self) -> Iterator[RecordedFrame]:
        convert, number, is_broken = FrameConverter(self._decoder), 0, False
        for frame in self._frames():
            if frame is None:
                is_broken = number > 0  # a stream may begin between key frames
            elif is_broken:
                raise InputError(f"{self.path} is damaged at frame {number}")
            else:
                stamp = self._stamp(number)
                yield RecordedFrame(f"{number:06}", partial(convert, frame), stamp, stamp)
                number += 1
        if number and number < self.length - self._slack:
            self._warn(f"{self.path} ended after {number} of the {self.length} frames it claims")

    def _frames(self) -> Iterator[Any]:
        """None stands for a packet that cannot be decoded."""
        with self._opened() as stream:
            stream.codec_context.thread_type = "AUTO"
            for packet in stream.container.demux(stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    yield None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        refusal = f"{self.path} is not a bag, an image or a video, or it is cut short"
        self.path.open("rb").close()  # a file that may not be read is not damaged
        try:
            # A playlist must not lead to the network.
            only_files = {"protocol_whitelist": "file"}
            with av.open(str(self.path.resolve()), options=only_files, **_ANY_METADATA) as file:
                if not (stream := file.streams.best("video")):
                    raise InputError(refusal)
                if not stream.codec_context:
                    raise InputError(f"{self.path} is in a video codec that PyAV cannot decode")
                if stream.codec_context.name == _TEXT_CODEC:
                    raise InputError(refusal)
                yield stream
        except av.FFmpegError:
            raise InputError(refusal) from None
