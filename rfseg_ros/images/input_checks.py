"""Signs in a picture that its camera does not suit the model or the settings."""

import numpy as np

from rfseg_ros.arrays import Array

_SAMPLES_A_SIDE = 48
_LEAST_COLOUR = 3  # between channels: JPEG and YUV round
_LEAST_CONTRAST = 16  # below which a picture has nothing to show a colour
_DARK, _BURNT_SHARE = 64, 0.8


def has_colour(frame: Array) -> bool:
    return bool(np.ptp(_sample(frame), axis=2).max() >= _LEAST_COLOUR)


def check_input(frame: Array, bit_depth: int | None, model_in_colour: bool) -> str:
    """Empty if there is none. `bit_depth` is what a frame of 16 bits was decoded with."""
    sample = _sample(frame)
    if bit_depth and bit_depth > 8 and sample.max() < _DARK:
        used = max(bit_depth - 8 + int(sample.max()).bit_length(), 8)
        return f"The 16-bit frames fill at most {used} bits; if they always do, set bit_depth"
    if bit_depth and bit_depth < 16 and (sample == 255).mean() > _BURNT_SHARE:
        return f"The 16-bit frames overflow a bit_depth of {bit_depth}"
    if np.ptp(sample) >= _LEAST_CONTRAST and has_colour(frame) != model_in_colour:
        frames, model = ("grey", "colour") if model_in_colour else ("in colour", "grey")
        return f"The frames are {frames}, but the model was trained on {model} images"
    return ""


def _sample(frame: Array) -> Array:
    rows, columns = (max(side // _SAMPLES_A_SIDE, 1) for side in frame.shape[:2])
    return frame[::rows, ::columns]
