"""CVAT's labelmap.txt, and the label images that it explains."""

import re
from pathlib import Path

import cv2
import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import UNLABELED, LabelClass, check_classes
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.images import decode_image

_IGNORED_NAMES = {"unlabeled", "unlabelled", "void"}
_LINE = re.compile(r"([^:]+?)\s*:\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?")
_UNKNOWN = -1
_MAX_STRAY_SHARE = 0.001  # of an image's labels; painting tools leave a few along edges


class Labelmap:
    """Lines of `name:R,G,B::`. A label image names a line by its number, from 0, or its colour."""

    def __init__(self, path: Path) -> None:
        self.path = path
        classes: dict[str, LabelClass] = {}
        self._by_id: dict[int, int] = {UNLABELED: UNLABELED}
        self._by_colour: dict[int, set[int]] = {}
        for number, line in enumerate(_read_lines(path)):
            key, label = line.name.casefold(), UNLABELED
            if key not in _IGNORED_NAMES:
                classes.setdefault(key, line)
                label = list(classes).index(key)
            self._by_id.setdefault(number, label)
            self._by_colour.setdefault(int.from_bytes(line.colour, "big"), set()).add(label)
        self.classes = tuple(classes.values())
        try:
            check_classes(self.classes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def read_labels(self, path: Path) -> Array:
        """uint8 [height, width]: class ids, and 255 where a pixel is to be ignored."""
        image = _read_label_image(path)
        if image.dtype not in (np.uint8, np.uint16):
            raise InputError(f"{path} holds {image.dtype} pixels, and labels need 8 or 16 bits")
        coloured = image.ndim == 3
        codes = _pack_colours(image).ravel() if coloured else image.ravel()
        # Labels come in long runs, so look up one pixel of each.
        starts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
        lengths = np.diff(starts, append=len(codes))
        values, which = np.unique(codes[starts], return_inverse=True)
        labels = np.array([self._look_up(value, coloured) for value in values.tolist()])
        sizes = np.bincount(which, lengths)
        strays = sizes * (labels == _UNKNOWN)
        if strays.sum() > _MAX_STRAY_SHARE * sizes[labels != UNLABELED].sum():
            worst = _describe(int(values[strays.argmax()]), coloured)
            raise InputError(f"{path} has {worst}, which {self.path.name} lacks")
        labels[labels == _UNKNOWN] = UNLABELED
        return np.repeat(labels.astype(np.uint8)[which], lengths).reshape(image.shape[:2])

    def _look_up(self, code: int, coloured: bool) -> int:
        if not coloured:
            return self._by_id.get(code, _UNKNOWN)
        label, *others = self._by_colour.get(code, {_UNKNOWN})
        if others:
            raise InputError(f"{self.path} gives {_describe(code, True)} to more than one class")
        return label


def read_text_lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines of a text file, without blank ones and comments."""
    try:
        lines = map(str.strip, path.read_text(encoding="utf-8-sig").split("\n"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return [(number, line) for number, line in enumerate(lines, 1) if line and line[0] != "#"]


def _read_lines(path: Path) -> list[LabelClass]:
    lines = []
    for number, line in read_text_lines(path):
        match = _LINE.fullmatch(line)
        if not match or max(map(int, match.group(2, 3, 4))) > 255:
            raise InputError(f"{path}, line {number}: expected 'name:R,G,B::', not {line[:60]!r}")
        red, green, blue = map(int, match.group(2, 3, 4))
        lines.append(LabelClass(" ".join(match[1].split()), (red, green, blue)))
    return lines


def _read_label_image(path: Path) -> Array:
    """Upright, like its image: IMREAD_UNCHANGED would skip EXIF's rotation."""
    encoded = np.fromfile(path, np.uint8)
    image = decode_image(encoded, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH, path)
    # OpenCV stretches a grey PNG of under 8 bits, which would turn id 1 into 255.
    if encoded[1:4].tobytes() == b"PNG" and image.ndim == 2 and (depth := int(encoded[24])) < 8:
        return image >> (8 - depth)
    return image


def _pack_colours(image: Array) -> Array:
    """uint32 0xRRGGBB from BGR of 8 or 16 bits."""
    high_bytes = (image >> 8 * (image.itemsize - 1)).astype(np.uint8, copy=False)
    words: Array = cv2.cvtColor(high_bytes, cv2.COLOR_BGR2BGRA).view("<u4")
    return words & 0xFFFFFF


def _describe(code: int, coloured: bool) -> str:
    return f"the colour {','.join(map(str, code.to_bytes(3, 'big')))}" if coloured else f"id {code}"
