"""Image files."""

import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import BAD_SIZE, FrameError, InputError
from rfseg_ros.files import replacing

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """9 before 10."""

    def natural(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", str(path).casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(sorted(paths), key=natural)


def list_images(folder: Path) -> list[Path]:
    paths = in_natural_order(filter(is_image, folder.iterdir()))
    if not paths:
        raise InputError(f"{folder} holds no images")
    return paths


def by_stem(paths: list[Path]) -> dict[str, Path]:
    """Index files by their names without suffix or letter case, which must tell them apart."""
    found: dict[str, Path] = {}
    for path in paths:
        if (first := found.setdefault(path.stem.casefold(), path)) != path:
            raise InputError(f"{first} and {path.name} have the same name; rename one")
    return found


def decode_image(encoded: Array, flags: int, name: object) -> Array:
    try:
        image = cv2.imdecode(encoded, flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):  # which OpenCV checks before it decodes
            raise FrameError(BAD_SIZE, f"{name} has too many pixels") from None
        image = None
    if image is None:
        raise InputError(f"{name} is damaged or not an image")
    return image


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    return decode_image(np.fromfile(path, np.uint8), flags, path)


def write_image(path: Path, image: Array) -> None:
    with replacing(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
