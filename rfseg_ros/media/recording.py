"""Frames from an image, a folder of images or a video, and frames into a video."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import cv2

from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.images import is_image, list_images, read_image

VIDEO_CODECS = {".avi": "MJPG", ".mp4": "mp4v"}
_USUAL_RATE = 30.0
_LOOK_AHEAD = 1000  # frames


class Recording:
    """Iterates over BGR frames, reading each as it comes."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path
        self.images = list_images(path) if path.is_dir() else [path] if is_image(path) else []
        self.is_video = not self.images
        self.rate, self.length = _USUAL_RATE, len(self.images)
        if self.is_video:
            video = self._open_video()
            self.rate = video.get(cv2.CAP_PROP_FPS) or _USUAL_RATE
            self.length = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)  # the container's claim

    def __iter__(self) -> Iterator[Array]:
        return self._read_video() if self.is_video else map(read_image, self.images)

    def names(self) -> Iterator[str]:
        """A name for each frame: its file's stem, or its number in the video."""
        if self.is_video:
            return (f"{index:06}" for index in count())
        return (path.stem for path in self.images)

    def _open_video(self) -> cv2.VideoCapture:
        video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not video.grab():
            raise InputError(f"{self.path} is not an image or a video that OpenCV can read")
        return video

    def _read_video(self) -> Iterator[Array]:
        video = self._open_video()
        found, frame = video.retrieve()
        number = 0
        while found:
            yield frame
            number += 1
            found, frame = video.read()
        # OpenCV reports a frame that it cannot decode as the end.
        if any(video.grab() for _ in range(min(self.length - number, _LOOK_AHEAD))):
            raise InputError(f"{self.path} is damaged at frame {number}")


def write_video(path: Path, frames: Iterable[Array], rate: float) -> None:
    """Write BGR frames, all at the size of the first."""
    codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[path.suffix.lower()])
    with replacing(path) as draft:
        video, size, written = cv2.VideoWriter(), (0, 0), 0
        for frame in frames:
            if not written:
                size = frame.shape[1], frame.shape[0]
                video.open(str(draft), codec, rate, size)
            video.write(cv2.resize(frame, size))
            written += 1
        video.release()
        # OpenCV reports no failed write, a full disk included.
        if cv2.VideoCapture(str(draft)).get(cv2.CAP_PROP_FRAME_COUNT) != written:
            raise InputError(f"could not write the video {path}")
