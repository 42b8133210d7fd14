"""The pixels of ROS image messages as BGR frames, without ROS."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import MAX_FRAME_SIDE, Array, check_frame_size
from rfseg_ros.errors import BAD_ENCODING, BAD_SIZE, FrameError, InputError
from rfseg_ros.images.files import decode_image
from rfseg_ros.images.reduced import JPEG_START, ReducedFrame, Size, decode_reduced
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
    "8UC1": _EITHER_DEPTH["mono"],
    "8UC3": _EITHER_DEPTH["bgr"],
    **dict.fromkeys(["yuv422", "uyvy"], _Layout(2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], _Layout(2, cv2.COLOR_YUV2BGR_YUY2)),
    "nv12": _Layout(1, cv2.COLOR_YUV2BGR_NV12, rows_factor=1.5),
    "nv21": _Layout(1, cv2.COLOR_YUV2BGR_NV21, rows_factor=1.5),
}
_DEPTH_ENCODINGS = "16UC1", "32FC1"
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"


def decode_raw(message: Any, bit_depth: int = 16) -> Array:
    """A sensor_msgs/Image as a frame, which may share the message's memory."""
    return _convert(_raw_pixels(message, bit_depth), message.encoding)


def reduce_raw(message: Any, bit_depth: int, _: Size) -> ReducedFrame:
    """Channels that only need reordering stay where they are."""
    pixels = _raw_pixels(message, bit_depth)
    if (order := _LAYOUTS[message.encoding].order) is None:
        return ReducedFrame.whole(_convert(pixels, message.encoding))
    return ReducedFrame.whole(np.broadcast_to(pixels[..., order], (*pixels.shape[:2], 3)))


def _raw_pixels(message: Any, bit_depth: int) -> Array:
    encoding, width, height, step = message.encoding, message.width, message.height, message.step
    if encoding in _DEPTH_ENCODINGS:
        raise FrameError(BAD_ENCODING, f"a depth image ({encoding}) is not a camera frame")
    if encoding not in _LAYOUTS:
        raise FrameError(BAD_ENCODING, f"{encoding[:40]!r} is not a known camera encoding")
    check_frame_size(width, height)
    if width * height > MAX_MESSAGE_PIXELS:
        raise FrameError(BAD_SIZE, f"a frame of {width}x{height} has too many pixels")
    channels, _, _, sample_bytes, rows_factor = _LAYOUTS[encoding]
    rows, pixel_bytes = int(height * rows_factor), channels * sample_bytes
    if step < width * pixel_bytes or len(message.data) < rows * step:
        raise InputError(
            f"{len(message.data)} bytes in rows of {step} are too few"
            f" for {width}x{height} {encoding}"
        )
    # Pairs of pixels share their chroma, and older OpenCVs read past a pixel that has no partner.
    if channels == 2 and width % 2:
        raise FrameError(BAD_SIZE, f"{encoding} cannot have the odd width {width}")
    sample = np.dtype(f"{'>' if message.is_bigendian else '<'}u{sample_bytes}")
    strides = step, pixel_bytes, sample_bytes
    pixels: Array = np.ndarray((rows, width, channels), sample, message.data, 0, strides)
    return _to_bytes(pixels, bit_depth)


def decode_compressed(message: Any, bit_depth: int = 16) -> Array:
    """A sensor_msgs/CompressedImage as a frame."""
    return reduce_compressed(message, bit_depth, (MAX_FRAME_SIDE, MAX_FRAME_SIDE)).frame


def reduce_compressed(message: Any, bit_depth: int, least: Size) -> ReducedFrame:
    original = message.format.partition(";")[0].strip()
    if "compressedDepth" in message.format or original in _DEPTH_ENCODINGS:
        raise FrameError(BAD_ENCODING, "a depth image is not a camera frame")
    data, name = bytes(message.data), f"a frame in format {message.format[:60]!r}"
    # Some OpenCVs would fill the missing rows with grey.
    if data.startswith(JPEG_START) and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN):
        raise InputError(f"{name} is cut short")
    # A mask must line up with the pixels as they were sent, whatever EXIF says.
    flags = cv2.IMREAD_IGNORE_ORIENTATION | cv2.IMREAD_ANYDEPTH
    if original.startswith("bayer") and original in _LAYOUTS:
        mosaic = decode_image(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_GRAYSCALE, name)
        return ReducedFrame.whole(_convert(_to_bytes(mosaic, bit_depth), original))
    frame, shape = decode_reduced(data, flags | cv2.IMREAD_COLOR, name, least)
    return ReducedFrame(_to_bytes(frame, bit_depth), shape)


def _to_bytes(pixels: Array, bit_depth: int) -> Array:
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise FrameError(BAD_ENCODING, f"{pixels.dtype} pixels are not a camera's")
    if pixels.itemsize == 1:
        return pixels
    return np.minimum(pixels >> (bit_depth - 8), np.uint16(255)).astype(np.uint8)


def _convert(pixels: Array, encoding: str) -> Array:
    if (conversion := _LAYOUTS[encoding].conversion) is None:
        return pixels
    try:
        return cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise FrameError(
            BAD_SIZE, f"{encoding} cannot have this frame's odd or tiny size"
        ) from None
