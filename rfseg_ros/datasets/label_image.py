"""Decoding a label image into the few values that it holds."""

from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import Colour
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import decode_image
from rfseg_ros.settings import MAX_FILE_PIXELS

Kind = Literal["grey", "colour", "palette"]

Image.MAX_IMAGE_PIXELS = MAX_FILE_PIXELS  # Pillow's own limit is below that for the images


class Value(NamedTuple):
    """The ways in which a pixel can name a class."""

    colour: Colour | None = None
    level: int | None = None  # of grey
    palette_index: int | None = None


class LabelImage:
    """Upright, like its image. `sizes` counts the pixels of `values`, where None is transparent."""

    def __init__(self, path: Path) -> None:
        pixels, palette = _decode(path)
        self.shape = pixels.shape[:2]
        self.kind: Kind = "palette" if palette else "grey" if pixels.ndim == 2 else "colour"
        codes = (pixels.view("<u4") if self.kind == "colour" else pixels).ravel()
        # Labels come in long runs, so look up one pixel of each.
        starts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
        self._lengths = np.diff(starts, append=len(codes))
        distinct, self._which = np.unique(codes[starts], return_inverse=True)
        self.sizes = np.bincount(self._which, self._lengths)
        self.values: list[Value | None]
        if palette:
            self.values = _palette_values(distinct.tolist(), palette)
        elif self.kind == "grey":
            self.values = list(map(_grey_value, distinct.tolist()))
        else:
            self.values = list(map(_colour_value, distinct.view(np.uint8).reshape(-1, 4).tolist()))

    def relabel(self, labels: list[int]) -> Array:
        """uint8 [height, width], given a label for each value."""
        return np.repeat(np.array(labels, np.uint8)[self._which], self._lengths).reshape(self.shape)


def _grey_value(level: int) -> Value:
    shade = level // 257 if level % 257 == 0 else level  # 65535 is white too
    return Value((shade, shade, shade), level)


def _colour_value(rgba: list[int], index: int | None = None) -> Value | None:
    red, green, blue, alpha = rgba
    return (
        Value((red, green, blue), red if red == green == blue else None, index) if alpha else None
    )


def _palette_values(indices: list[int], palette: list[list[int]]) -> list[Value | None]:
    values = [_colour_value(palette[index], index) for index in indices]
    colours = [each.colour for each in values if each]
    if len(set(colours)) < len(colours):  # then the colours are not what tells the classes apart
        return [each and Value(palette_index=each.palette_index) for each in values]
    return values


def _decode(path: Path) -> tuple[Array, list[list[int]] | None]:
    """Grey levels, RGBA, or indices with their RGBA palette."""
    encoded = path.read_bytes()
    try:
        picture = Image.open(BytesIO(encoded))
        if picture.format in ("JPEG", "MPO"):
            raise InputError(f"{path} is a JPEG, which garbles labels; export them again as PNG")
        if picture.width * picture.height > MAX_FILE_PIXELS:
            raise Image.DecompressionBombError
        # OpenCV hides indices, and gives either transparency or EXIF's rotation.
        if picture.mode == "P":
            swatch = picture.crop((0, 0, 256, 1))
            swatch.putdata(range(256))
            return _upright(picture), np.asarray(swatch.convert("RGBA"))[0].tolist()
        if picture.mode == "1":  # either two colours, or the ids 0 and 1
            return _upright(picture) & np.uint8(1), [[0, 0, 0, 255], [255, 255, 255, 255]]
        if "A" in picture.mode or "transparency" in picture.info:
            return _upright(picture.convert("RGBA")), None
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path} has too many pixels") from None
    except (OSError, SyntaxError, ValueError):
        raise InputError(f"{path} is damaged or not an image") from None
    return _decode_opaque(encoded, path), None


def _upright(picture: Image.Image) -> Array:
    return np.asarray(ImageOps.exif_transpose(picture))


def _decode_opaque(encoded: bytes, path: Path) -> Array:
    """With OpenCV, which keeps all 16 bits of colours."""
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    pixels = decode_image(np.frombuffer(encoded, np.uint8), flags, path)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path} holds {pixels.dtype} pixels, and labels need 8 or 16 bits")
    if pixels.ndim == 2:
        # OpenCV stretches a grey PNG of under 8 bits, which would turn id 1 into 255.
        is_shallow = encoded[1:4] == b"PNG" and encoded[24] < 8
        return pixels >> (8 - encoded[24]) if is_shallow else pixels
    if pixels.dtype == np.uint16 and pixels.max() > 255:  # otherwise they are ids
        pixels = pixels >> 8
    return cv2.cvtColor(pixels.astype(np.uint8, copy=False), cv2.COLOR_BGR2RGBA)
