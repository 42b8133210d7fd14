"""Writing video files."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from rfseg_ros.arrays import Array, round_up
from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing

_BT_601 = 6  # OpenCV's colours; unless told, browsers would take large frames as BT.709
_H264_OPTIONS = {"preset": "ultrafast", "qp": "26"}  # by default, quality falls as the rate rises
_SLOWEST, _FASTEST = 0.01, 1000  # frames a second


def write_video(path: Path, frames: Iterable[Array], rate: float) -> None:
    """Write BGR frames, all at the size of the first: as H.264 for browsers, or MJPEG in .avi."""
    exact_rate = Fraction(min(max(rate, _SLOWEST), _FASTEST)).limit_denominator(1001)
    is_avi = path.suffix.lower() == ".avi"
    # With its index first, a file plays while it downloads.
    options = {} if is_avi else {"movflags": "+faststart"}
    try:
        with replacing(path) as draft, av.open(str(draft.resolve()), "w", options=options) as file:
            stream = _add_mjpeg(file, exact_rate) if is_avi else _add_h264(file, exact_rate)
            for number, frame in enumerate(frames):
                if not number:
                    size = frame.shape[1::-1]
                    stream.codec_context.width, stream.codec_context.height = (
                        round_up(side, 2) for side in size
                    )
                file.mux(stream.encode(_to_yuv(frame, size)))
            file.mux(stream.encode(None))
    except av.FFmpegError as error:
        raise InputError(f"could not write the video {path}: {error.strerror}") from None


def _add_h264(file: Any, rate: Fraction) -> Any:
    stream = file.add_stream("libx264", rate, _H264_OPTIONS, pix_fmt="yuv420p")
    stream.codec_context.colorspace, stream.codec_context.thread_type = _BT_601, "AUTO"
    return stream


def _add_mjpeg(file: Any, rate: Fraction) -> Any:
    return file.add_stream("mjpeg", rate, {"qmin": "3", "qmax": "3"}, pix_fmt="yuvj420p")


def _to_yuv(frame: Array, size: tuple[int, ...]) -> Any:
    """Pairs of pixels share their chroma, so an odd side gets one more."""
    if frame.shape[1::-1] != size:
        frame = cv2.resize(frame, size)
    if size[0] % 2 or size[1] % 2:
        frame = cv2.copyMakeBorder(frame, 0, size[1] % 2, 0, size[0] % 2, cv2.BORDER_REPLICATE)
    return av.VideoFrame.from_numpy_buffer(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), "yuv420p")
