"""Decoding no more of a picture than a segmenter needs."""

import struct
from typing import NamedTuple

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.images.files import decode_image
from rfseg_ros.settings import MAX_MESSAGE_PIXELS

Size = tuple[int, int]  # width and height

JPEG_START = b"\xff\xd8"
_FRAME_MARKERS = 0xFFC0, 0xFFC1, 0xFFC2  # baseline, extended and progressive
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}


class ReducedFrame(NamedTuple):
    frame: Array  # BGR, but maybe reduced, or a view that OpenCV would have to copy
    shape: tuple[int, int]  # the picture's own height and width

    @classmethod
    def whole(cls, frame: Array) -> "ReducedFrame":
        return cls(frame, (frame.shape[0], frame.shape[1]))


def decode_reduced(data: bytes, flags: int, name: object, least: Size | None) -> ReducedFrame:
    """Decode an image, and a JPEG at the smallest scale that still has the size `least`."""
    encoded, (height, width) = np.frombuffer(data, np.uint8), _jpeg_shape(data)
    # OpenCV holds the reduced size against its limit, so it must see a vast picture whole.
    if not least or height * width > MAX_MESSAGE_PIXELS:
        return ReducedFrame.whole(decode_image(encoded, flags, name))
    for factor, reduction in _REDUCTIONS.items():
        reduced = -(-height // factor), -(-width // factor)
        # EXIF may turn the picture, which must show in its shape.
        is_telling = reduced[0] != reduced[1] or height == width
        if width >= least[0] * factor and height >= least[1] * factor and is_telling:
            frame = decode_image(encoded, flags | reduction, name)
            return ReducedFrame(
                frame, (height, width) if frame.shape[:2] == reduced else (width, height)
            )
    return ReducedFrame.whole(decode_image(encoded, flags, name))


def _jpeg_shape(data: bytes) -> tuple[int, int]:
    """Zeros for anything else, or anything unusual. OpenCV tells a size only by decoding."""
    at = len(JPEG_START)
    for _ in range(100 * data.startswith(JPEG_START)):
        marker, length, _, height, width = struct.unpack(
            ">HHBHH", data[at : at + 9].ljust(9, b"\0")
        )
        if marker in _FRAME_MARKERS:
            return height, width
        if not 0xFFC0 <= marker < 0xFFFF:
            break
        at += 2 + length
    return 0, 0
