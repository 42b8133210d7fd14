"""One picture in every camera encoding."""

from types import SimpleNamespace

import cv2
import numpy as np

from rfseg_ros.images.decoder import Decoder
from rfseg_ros.settings import CameraSettings

HEIGHT, WIDTH = 16, 24
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH))
FRAME = np.dstack([40 + COLUMNS, 120 + ROWS, 200 - COLUMNS]).astype(np.uint8)
GREY = FRAME[..., 1]
OPAQUE = np.full_like(GREY, 255)


def message(encoding, pixels, padding=0, big_endian=False):
    rows = pixels.reshape(len(pixels), -1)
    if encoding.endswith("16"):
        rows = (rows.astype(int) * 256 + 99).astype(">u2" if big_endian else "<u2").view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)])
    layout = {"width": WIDTH, "height": HEIGHT, "step": rows.shape[1], "is_bigendian": big_endian}
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), **layout)


def mosaic(pattern):
    channels = np.reshape(["bgr".index(letter) for letter in pattern], (2, 2))
    return FRAME[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


def yuv_layouts():
    planar = cv2.cvtColor(FRAME, cv2.COLOR_BGR2YUV_I420)
    y, (u, v) = planar[:HEIGHT], planar[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)
    uv, vu = (np.dstack(pair).reshape(HEIGHT // 2, WIDTH) for pair in [(u, v), (v, u)])
    return {
        **dict.fromkeys(["yuv422", "uyvy"], np.dstack([uv.repeat(2, axis=0), y])),
        **dict.fromkeys(["yuv422_yuy2", "yuyv"], np.dstack([y, uv.repeat(2, axis=0)])),
        "nv12": np.vstack([y, uv]),
        "nv21": np.vstack([y, vu]),
    }


EITHER_DEPTH = {
    "bgr": FRAME,
    "rgb": FRAME[..., ::-1],
    "bgra": np.dstack([FRAME, OPAQUE]),
    "rgba": np.dstack([FRAME[..., ::-1], OPAQUE]),
    "mono": GREY,
    **{f"bayer_{pattern}": mosaic(pattern) for pattern in ["rggb", "bggr", "gbrg", "grbg"]},
}
ENCODED = {
    **{f"{name}{bits}": pixels for name, pixels in EITHER_DEPTH.items() for bits in (8, 16)},
    **yuv_layouts(),
    "8UC1": GREY,
    "8UC3": FRAME,
    "8UC4": EITHER_DEPTH["bgra"],
}


def decode(sent, least=None, **settings):
    return Decoder(CameraSettings(**settings)).message(sent, least).frame
