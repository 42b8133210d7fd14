"""Finding duplicates, which are equal or nearly equal images, by a perceptual hash.

Changing `fingerprint` makes those that models hold useless.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.model import FINGERPRINT_BYTES
from rfseg_ros.kernels.compiler import inlined, kernel

_THUMBNAIL = 64, 64
_CONTRAST_RADIUS = 4  # in the thumbnail's pixels
_NOISE, _DITHER = 4, 0.02  # in grey levels
# Of 256 bits. Copies differ in up to 40, a view shifted by 2% in 55, and unrelated images in 120.
_MOST_DIFFERING = 64


def fingerprint(images: Iterable[Array]) -> Array:
    """uint8 [images, 32]: the signs of the 16x16 lowest frequencies of each BGR image."""
    return np.array(list(map(_hash, images)), np.uint8).reshape(-1, FINGERPRINT_BYTES)


def _hash(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    detail: Array = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    # Without this, all images of a plain colour or of straight stripes would share their zeros.
    mean_colour = [round(each) for each in cv2.mean(image)]
    detail += np.random.default_rng(mean_colour).normal(0, _DITHER, _THUMBNAIL)
    # Even contrast keeps a caption, or a part of the vehicle, from outweighing the scene.
    detail -= cv2.GaussianBlur(detail, (0, 0), _CONTRAST_RADIUS)
    detail /= np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), _CONTRAST_RADIUS) + _NOISE**2)
    signs = cv2.dct(detail)[:16, :16] > 0
    # Flipping an image negates its odd frequencies, so each parity gets a 64-bit word of its own.
    return np.packbits([signs[::2, ::2], signs[::2, 1::2], signs[1::2, ::2], signs[1::2, 1::2]])


def have_duplicates(fingerprints: Array, among: Array) -> Array:
    """bool [fingerprints]"""
    return np.array([_find(each, among) < len(among) for each in fingerprints], np.bool_)


def group_duplicates(fingerprints: Array) -> Array:
    """The number of each image's group, counted in the order in which groups first appear.

    An image is only compared with each group's first, so that a slow drive does not become one.
    """
    firsts, count = np.empty_like(fingerprints), 0
    groups = np.empty(len(fingerprints), np.intp)
    for index, each in enumerate(fingerprints):
        groups[index] = _find(each, firsts[:count])
        if groups[index] == count:
            firsts[count] = each
            count += 1
    return groups


def _find(wanted: Array, among: Array) -> int:
    """The place of the first duplicate, however flipped or turned, or else the length."""
    transposed = np.packbits(np.unpackbits(wanted).reshape(2, 2, 8, 8).transpose(1, 0, 3, 2))
    words = among.view(np.uint64)
    return min(_find_flipped(each.view(np.uint64), words) for each in (wanted, transposed))


@kernel
def _find_flipped(wanted: Array, among: Array) -> int:
    for index in range(len(among)):
        even = _count_bits(wanted[0] ^ among[index, 0])
        odd_x = _count_bits(wanted[1] ^ among[index, 1])
        odd_y = _count_bits(wanted[2] ^ among[index, 2])
        odd_both = _count_bits(wanted[3] ^ among[index, 3])
        upright = odd_y + min(odd_x + odd_both, 128 - odd_x - odd_both)
        upside_down = 64 - odd_y + min(odd_x + 64 - odd_both, 64 - odd_x + odd_both)
        if even + min(upright, upside_down) <= _MOST_DIFFERING:
            return index
    return len(among)


@inlined
def _count_bits(word: np.uint64) -> np.int64:
    """LLVM knows this idiom, and makes one instruction of it."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
