"""How ROS image messages lay out their pixels. Imports no ROS."""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array, check_frame_size
from rfseg_ros.errors import BAD_ENCODING, BAD_SIZE, FrameError, InputError
from rfseg_ros.settings import MAX_MESSAGE_PIXELS


class _Layout(NamedTuple):
    channels: int
    conversion: int | None
    order: slice | None = None  # of the channels, if that gives BGR or grey
    sample_bytes: int = 1
    rows_factor: float = 1  # chroma planes follow the image's rows


_EITHER_DEPTH = {
    "bgr": _Layout(3, None, np.s_[:]),
    "rgb": _Layout(3, cv2.COLOR_RGB2BGR, np.s_[::-1]),
    "bgra": _Layout(4, cv2.COLOR_BGRA2BGR, np.s_[:3]),
    "rgba": _Layout(4, cv2.COLOR_RGBA2BGR, np.s_[2::-1]),
    "mono": _Layout(1, cv2.COLOR_GRAY2BGR, np.s_[:]),
    # OpenCV names a pattern by its second row, from the second column.
    "bayer_rggb": _Layout(1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": _Layout(1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": _Layout(1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": _Layout(1, cv2.COLOR_BayerGB2BGR),
}
_LAYOUTS = {
    **{f"{name}8": layout for name, layout in _EITHER_DEPTH.items()},
    **{f"{name}16": layout._replace(sample_bytes=2) for name, layout in _EITHER_DEPTH.items()},
    "8uc1": _EITHER_DEPTH["mono"],
    "8uc3": _EITHER_DEPTH["bgr"],
    "8uc4": _EITHER_DEPTH["bgra"],
    **dict.fromkeys(["yuv422", "uyvy"], _Layout(2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], _Layout(2, cv2.COLOR_YUV2BGR_YUY2)),
    "nv12": _Layout(1, cv2.COLOR_YUV2BGR_NV12, rows_factor=1.5),
    "nv21": _Layout(1, cv2.COLOR_YUV2BGR_NV21, rows_factor=1.5),
    "nv24": _Layout(1, None, rows_factor=3),
}
_DEPTH_ENCODINGS = "16uc1", "32fc1"
# BT.601 in its limited range, as OpenCV takes the other YUV encodings.
_YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0, -276.9], [1.164, -0.391, -0.813, 135.5], [1.164, 0, 1.596, -222.9]]
)
# By the names of codecs and of their encoders, as in `h264_nvenc` and `libx265`.
_VIDEO_CODECS = {"264|avc": "H.264", "265|hevc": "H.265", "av1": "AV1", "vp9": "VP9"}
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
VIDEO_TYPES = FFMPEG_PACKET, COMPRESSED_VIDEO
VIDEO_TRANSPORTS = "/ffmpeg", "/foxglove"  # how their topics end
VIDEO_REMEDY = "decode it to images first, as with `ros2 run image_transport republish`"


def layout_of(encoding: str) -> _Layout:
    """In any letter case: RealSense's recorder writes YUYV."""
    if encoding.lower() in _DEPTH_ENCODINGS:
        hint = "; if it is one, set encoding to mono16" if encoding.startswith("16") else ""
        raise FrameError(BAD_ENCODING, f"a depth image ({encoding}) is not a camera frame{hint}")
    if encoding.lower() not in _LAYOUTS:
        raise FrameError(BAD_ENCODING, f"{encoding[:40]!r} is not a known camera encoding")
    return _LAYOUTS[encoding.lower()]


def has_one_channel(encoding: str) -> bool:
    layout = layout_of(encoding)
    return layout.channels == layout.rows_factor == 1


def video_codec(name: str) -> str:
    """The codec that a message's format or encoding names, or nothing for a still image."""
    found = (codec for pattern, codec in _VIDEO_CODECS.items() if re.search(pattern, name.lower()))
    return next(found, "")


def mosaic_in(compressed_format: str, is_overridden: bool) -> str:
    """The Bayer encoding of a CompressedImage's pixels, if any. Refuses what is no picture."""
    original = compressed_format.partition(";")[0].strip().lower()
    if codec := video_codec(compressed_format):
        raise FrameError(BAD_ENCODING, f"the frames are a video stream ({codec}); {VIDEO_REMEDY}")
    if "compressedDepth" in compressed_format or (
        original in _DEPTH_ENCODINGS and not is_overridden
    ):
        raise FrameError(BAD_ENCODING, "a depth image is not a camera frame")
    # image_transport names the encoding that it has converted to at the end.
    is_converted = compressed_format.rstrip().endswith(("mono8", "mono16"))
    is_mosaic = original.startswith("bayer") and original in _LAYOUTS and not is_converted
    return original if is_mosaic else ""


def raw_pixels(message: Any, encoding: str) -> Array:
    """A view [rows, width, channels] of a sensor_msgs/Image."""
    width, height, step = message.width, message.height, message.step
    channels, _, _, sample_bytes, rows_factor = layout_of(encoding)
    check_frame_size(width, height)
    if width * height > MAX_MESSAGE_PIXELS:
        raise FrameError(BAD_SIZE, f"a frame of {width}x{height} has too many pixels")
    rows, pixel_bytes = int(height * rows_factor), channels * sample_bytes
    # Some drivers count the chroma planes into the step, to keep the size at height times step.
    if rows_factor > 1 and step == width * rows_factor and len(message.data) == height * step:
        step = width
    if step < width * pixel_bytes or len(message.data) < rows * step:
        raise InputError(
            f"{len(message.data)} bytes in rows of {step} are too few"
            f" for {width}x{height} {encoding}"
        )
    # Pairs of pixels share their chroma, and older OpenCVs read past a pixel that has no partner.
    if channels == 2 and width % 2:
        raise FrameError(BAD_SIZE, f"{encoding} cannot have the odd width {width}")
    sample = np.dtype(f"{'>' if message.is_bigendian else '<'}u{sample_bytes}")
    if encoding.lower() == "nv24":  # a plane of luma, then one of chroma pairs with twice the step
        luma: Array = np.ndarray((height, width), sample, message.data, 0, (step, 1))
        chroma: Array = np.ndarray(
            (height, width, 2), sample, message.data, height * step, (2 * step, 2, 1)
        )
        return cv2.merge([luma, *cv2.split(chroma)])
    strides = step, pixel_bytes, sample_bytes
    return np.ndarray((rows, width, channels), sample, message.data, 0, strides)


def to_bgr(pixels: Array, encoding: str, may_be_view: bool = False) -> Array:
    """From 8-bit pixels. In a view, channels that only need reordering stay where they are."""
    layout = layout_of(encoding)
    if encoding.lower() == "nv24":
        return cv2.transform(pixels, _YUV_TO_BGR)
    if may_be_view and layout.order is not None:
        return np.broadcast_to(pixels[..., layout.order], (*pixels.shape[:2], 3))
    if layout.conversion is None:
        return pixels
    try:
        return cv2.cvtColor(pixels, layout.conversion)
    except cv2.error:
        raise FrameError(
            BAD_SIZE, f"{encoding} cannot have this frame's odd or tiny size"
        ) from None
