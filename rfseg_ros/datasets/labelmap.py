"""A dataset's classes, and the label images that they explain."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import Entry, voc_colour
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import decode_image
from rfseg_ros.labels import UNLABELED, LabelClass, check_classes

_IGNORED_NAMES = {"unlabeled", "unlabelled", "void", "__ignore__"}
_UNKNOWN = -1
# Painting tools leave a few stray pixels along edges. These are shares of an image's labels.
_MOST_STRAYS, _MOST_OF_ONE_STRAY = 0.02, 0.001


def tidy(name: str) -> str:
    """With single spaces, and accents in one form."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


class Labelmap:
    """Entries of one name form one class. `source` says where they come from."""

    def __init__(self, entries: list[Entry], source: str, ignored: Sequence[str] = ()) -> None:
        self._source = source
        classes: dict[str, LabelClass] = {}
        skipped = _IGNORED_NAMES | set(map(_key, ignored))
        self._by_name = dict.fromkeys(skipped, UNLABELED)
        self._by_id: dict[int, int] = {UNLABELED: UNLABELED}
        self._by_colour: dict[int, set[int]] = {}
        for name, id_, colour in entries:
            label = self._by_name.setdefault(_key(name), len(classes))
            if label == len(classes) and _key(name) not in skipped:
                classes[_key(name)] = LabelClass(tidy(name), colour)
            self._by_id[id_] = label
            self._by_colour.setdefault(int.from_bytes(colour, "big"), set()).add(label)
        self._by_colour.setdefault(int.from_bytes(voc_colour(UNLABELED), "big"), {UNLABELED})
        if unknown := set(map(_key, ignored)) - {_key(each.name) for each in entries}:
            raise InputError(f"{source} has no class {min(unknown)!r} to ignore")
        self.classes = tuple(classes.values())
        try:
            check_classes(self.classes)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def label_of(self, name: str, path: Path) -> int:
        if _key(name) not in self._by_name:
            raise InputError(f"{path} has the class {name!r}, which is no class of {self._source}")
        return self._by_name[_key(name)]

    def read_labels(self, path: Path) -> tuple[Array, int]:
        """uint8 [height, width] of class ids, with 255 for what to ignore; and the stray pixels."""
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
        labelled = sizes[labels != UNLABELED].sum()
        if strays.sum() > _MOST_STRAYS * labelled or strays.max() > _MOST_OF_ONE_STRAY * labelled:
            worst = _describe(int(values[strays.argmax()]), coloured)
            raise InputError(f"{path} has {worst}, which is no class of {self._source}")
        labels[labels == _UNKNOWN] = UNLABELED
        ids = np.repeat(labels.astype(np.uint8)[which], lengths)
        return ids.reshape(image.shape[:2]), int(strays.sum())

    def _look_up(self, code: int, coloured: bool) -> int:
        if not coloured:
            return self._by_id.get(code, _UNKNOWN)
        label, *others = self._by_colour.get(code, {_UNKNOWN})
        if others:
            raise InputError(f"{self._source} gives {_describe(code, True)} to more than one class")
        return label


def _key(name: str) -> str:
    return tidy(name).casefold()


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
