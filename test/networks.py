"""Small networks in NumPy, on which all but the loading of a real teacher is tested."""

import zlib

import cv2
import numpy as np


class ColourNetwork:
    """Random non-linear features of each patch's colour and height. It counts its calls."""

    checksum = b"colour"

    def __init__(self, _name=""):
        self.calls = 0

    def __call__(self, image):
        self.calls += 1
        colours = cv2.resize(image, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA) / 32
        heights = np.indices(colours.shape[:2])[0] / len(colours) * 4
        weights = np.random.default_rng(0).normal(0, 0.7, (5, 48))
        return np.cos(np.dstack([colours, heights]) @ weights[1:] + weights[0]).astype(np.float16)


class NoiseNetwork(ColourNetwork):
    checksum = b"noise"

    def __call__(self, image):
        rng = np.random.default_rng(zlib.crc32(image.tobytes()))
        return rng.normal(size=(4, 5, 48)).astype(np.float16)
