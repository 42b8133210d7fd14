"""The pixels of ROS image messages as BGR frames, without ROS."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.working_image import check_frame_size
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.images import decode_image


class _Layout(NamedTuple):
    channels: int
    conversion: int | None
    sample_bytes: int = 1
    rows_factor: float = 1  # chroma planes follow the image's rows


_EITHER_DEPTH = {
    "bgr": _Layout(3, None),
    "rgb": _Layout(3, cv2.COLOR_RGB2BGR),
    "bgra": _Layout(4, cv2.COLOR_BGRA2BGR),
    "rgba": _Layout(4, cv2.COLOR_RGBA2BGR),
    "mono": _Layout(1, cv2.COLOR_GRAY2BGR),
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


def decode_raw(message: Any) -> Array:
    """A sensor_msgs/Image as a frame, which may share the message's memory."""
    encoding, width, height, step = message.encoding, message.width, message.height, message.step
    if encoding not in _LAYOUTS:
        raise InputError(f"{encoding!r} is not a known camera encoding")
    check_frame_size(width, height)
    channels, conversion, sample_bytes, rows_factor = _LAYOUTS[encoding]
    rows, pixel_bytes = int(height * rows_factor), channels * sample_bytes
    if step < width * pixel_bytes or len(message.data) < rows * step:
        raise InputError(
            f"{len(message.data)} bytes in rows of {step} are too few"
            f" for {width}x{height} {encoding}"
        )
    # Pairs of pixels share their chroma, and older OpenCVs read past a pixel that has no partner.
    if channels == 2 and width % 2:
        raise InputError(f"{encoding} cannot have the odd width {width}")
    high_byte = 0 if message.is_bigendian else sample_bytes - 1
    strides = step, pixel_bytes, sample_bytes
    pixels: Array = np.ndarray((rows, width, channels), np.uint8, message.data, high_byte, strides)
    return pixels if conversion is None else _convert(pixels, conversion, encoding)


def decode_compressed(message: Any) -> Array:
    """A sensor_msgs/CompressedImage as a frame."""
    if "compressedDepth" in message.format:
        raise InputError("a depth image is not a camera frame")
    encoded, name = np.frombuffer(message.data, np.uint8), f"a frame in format {message.format!r}"
    original = message.format.partition(";")[0].strip()
    # A mask must line up with the pixels as they were sent, whatever EXIF says.
    as_sent = cv2.IMREAD_IGNORE_ORIENTATION
    if original.startswith("bayer") and original in _LAYOUTS:
        mosaic = decode_image(encoded, cv2.IMREAD_GRAYSCALE | as_sent, name)
        return _convert(mosaic, _LAYOUTS[original].conversion, original)
    return decode_image(encoded, cv2.IMREAD_COLOR | as_sent, name)


def _convert(pixels: Array, conversion: Any, encoding: str) -> Array:
    try:
        return cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(f"{encoding} cannot have this frame's odd or tiny size") from None
