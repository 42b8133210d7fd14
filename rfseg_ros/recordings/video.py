"""Video files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing
from rfseg_ros.recordings.recording import USUAL_RATE, RecordedFrame, Recording

VIDEO_CODECS = {".avi": "MJPG", ".mp4": "mp4v"}
_LOOK_AHEAD = 1000  # frames


class Video(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path, [path])
        video = self._open()
        self.rate = video.get(cv2.CAP_PROP_FPS) or USUAL_RATE
        self.length = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    def entries(self) -> Iterator[RecordedFrame]:
        def decode() -> Array:
            found, frame = video.retrieve()
            if not found:
                raise InputError(f"{self.path} is damaged at frame {number}")
            return frame

        video, number, found = self._open(), 0, True
        while found:
            yield RecordedFrame(f"{number:06}", decode, self._stamp(number), self._stamp(number))
            number, found = number + 1, video.grab()
        # OpenCV reports a frame that it cannot decode as the end.
        if any(video.grab() for _ in range(min(self.length - number, _LOOK_AHEAD))):
            raise InputError(f"{self.path} is damaged at frame {number}")
        if number < self.length:  # no error, since some containers only estimate their length
            self._warn(f"{self.path} ended after {number} of the {self.length} frames it claims")

    def _open(self) -> cv2.VideoCapture:
        video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not video.grab():
            raise InputError(f"{self.path} is not a bag, an image or a video, or it is cut short")
        return video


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
