"""Signs in a picture that its camera does not suit the model or the settings."""

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import warn
from rfseg_ros.images.decoder import Decoder

_SAMPLES_A_SIDE = 48
_LEAST_COLOUR = 3  # between channels: JPEG and YUV round
_LEAST_CONTRAST = 16  # below which a picture has nothing to show a colour
_DARK, _BURNT_SHARE = 64, 0.8
_LEAST_STRIPES = 4  # grey levels between neighbouring columns
_LEAST_TINT, _LEAST_CORRELATION = 12, 0.7  # of the two chroma channels
_CHECK_PERIOD = 30  # frames


def has_colour(frame: Array) -> bool:
    return bool(np.ptp(_sample(frame), axis=2).max() >= _LEAST_COLOUR)


def check_input(frame: Array, decoder: Decoder, model_in_colour: bool | None = None) -> str:
    """What seems wrong with the frame that the decoder has just made, or nothing."""
    sample, bit_depth = _sample(frame), decoder.depth and decoder.settings.bit_depth
    if bit_depth and bit_depth > 8 and sample.max() < _DARK:
        used = max(bit_depth - 8 + int(sample.max()).bit_length(), 8)
        return f"The 16-bit frames fill at most {used} bits; if they always do, unset bit_depth"
    if bit_depth and bit_depth < 16 and (sample == 255).mean() > _BURNT_SHARE:
        return f"The 16-bit frames overflow a bit_depth of {bit_depth}"
    if _has_stripes(frame) or _is_green_and_magenta(sample):
        return (
            "The frames are striped, or green and magenta; if the driver mislabels them,"
            " set encoding, for example to yuyv, uyvy or bayer_rggb8"
        )
    in_colour = has_colour(frame)
    if np.ptp(sample) >= _LEAST_CONTRAST and model_in_colour not in (None, in_colour):
        frames, model = ("in colour", "grey") if in_colour else ("grey", "colour")
        return f"The frames are {frames}, but the model was trained on {model} images"
    return ""


def describe_depth(decoder: Decoder) -> str:
    """What the decoder has inferred of 16-bit frames, or nothing."""
    if not decoder.depth or decoder.settings.bit_depth:
        return ""
    kind = (
        "thermal, and stretched" if decoder.depth.is_thermal else f"{decoder.depth.bits}-bit data"
    )
    return f"The 16-bit frames are taken as {kind}; bit_depth overrides that"


class InputWarnings:
    """Checks some of a command's frames, and prints each kind of finding once."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._frames = decoder, 0
        self._printed: set[str] = set()
        self.model_in_colour: bool | None = None

    def add(self, frame: Array) -> None:
        if self._frames % _CHECK_PERIOD == 0:
            finding = check_input(frame, self._decoder, self.model_in_colour)
            for text in describe_depth(self._decoder), finding:
                if text and text not in self._printed:
                    self._printed.add(text)
                    warn(text[0].lower() + text[1:])
        self._frames += 1


def _has_stripes(frame: Array) -> bool:
    """Chroma or a mosaic that is read as brightness alternates from column to column."""
    rows = frame[:: max(len(frame) // 8, 1), :, 1].astype(np.int16)
    if rows.shape[1] < _SAMPLES_A_SIDE:
        return False
    one_apart, two_apart = (abs(rows[:, gap:] - rows[:, :-gap]).mean() for gap in (1, 2))
    return bool(one_apart > two_apart + _LEAST_STRIPES)


def _is_green_and_magenta(sample: Array) -> bool:
    """Brightness that is read as chroma drives both of its channels alike."""
    colours = cv2.cvtColor(np.ascontiguousarray(sample), cv2.COLOR_BGR2YCrCb).reshape(-1, 3)
    brightness, *tints = colours.std(axis=0)
    if min(tints) < max(brightness, _LEAST_TINT):
        return False
    return bool(np.corrcoef(colours[:, 1], colours[:, 2])[0, 1] > _LEAST_CORRELATION)


def _sample(frame: Array) -> Array:
    rows, columns = (max(side // _SAMPLES_A_SIDE, 1) for side in frame.shape[:2])
    return frame[::rows, ::columns]
