"""Images as messages. PyPI's cv_bridge cannot write them with NumPy 2.3 or later."""

from array import array

import cv2
from sensor_msgs.msg import CompressedImage, Image

from rfseg_ros.arrays import Array


def to_message(image: Array, encoding: str) -> Image:
    # Humble would check anything but an `array` byte by byte.
    data, (height, width) = array("B", image.tobytes()), image.shape[:2]
    return Image(height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def to_compressed_message(image: Array, encoding: str, compression: str) -> CompressedImage:
    """`compression` is png or jpeg."""
    data = array("B", cv2.imencode(f".{compression}", image)[1].tobytes())
    return CompressedImage(format=f"{encoding}; {compression} compressed {encoding}", data=data)
