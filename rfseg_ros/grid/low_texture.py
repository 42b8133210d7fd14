"""What a model's training images looked like where they had so little texture as to seem blind."""

from dataclasses import dataclass, field

import numpy as np

from rfseg_ros.arrays import Array, check_array
from rfseg_ros.errors import InputError
from rfseg_ros.kernels.compiler import kernel

# Of a frame's tiles: their mean intensity, their red and blue as multiples of that, their mean
# detail, the 95th percentile of their detail up to 64, and their contrast within rows as a multiple
# of their mean detail, up to 1.
STATISTICS = "intensity", "redness", "blueness", "detail", "sharpness", "structure"
MOST_SAMPLES = 256
COLOUR_BIN = 16  # grey levels
COLOUR_BINS = 2, *[256 // COLOUR_BIN] * 3

# The ratios to a sample's statistics within which others resemble it. The offsets are added first,
# so that values near zero can be compared.
_LOWEST = np.array([1 / 2, 0.85, 0.85, 1 / 2, 1 / 2, 1 / 3], np.float32)
_HIGHEST = np.array([2, 1.15, 1.15, 3, np.inf, np.inf], np.float32)
_OFFSETS = np.array([8, 0, 0, 0.25, 0.25, 0], np.float32)


@dataclass(frozen=True, eq=False)
class LowTexture:
    frames: Array = field(default_factory=lambda: np.zeros((0, len(STATISTICS)), np.float32))
    """float32 [samples, STATISTICS]: of whole images."""
    colours: Array = field(default_factory=lambda: np.zeros(COLOUR_BINS, np.bool_))
    """Whether the images have large regions of featureless tiles of a kind.

    The first index is 1 for noiseless tiles. The others are bins of intensity, red and blue.
    """

    def __post_init__(self) -> None:
        count = min(self.frames.size // len(STATISTICS), MOST_SAMPLES)
        check_array("low_texture_frames", self.frames, "float32", (count, len(STATISTICS)))
        check_array("low_texture_colours", self.colours, "bool", COLOUR_BINS)
        if not ((self.frames >= 0) & (self.frames <= 1024)).all():
            raise InputError("low_texture_frames must hold numbers from 0 to 1024")


@kernel
def resembles_any(statistics: Array, samples: Array) -> bool:
    for sample in samples:
        within = True
        for at in range(len(STATISTICS)):
            value, reference = statistics[at] + _OFFSETS[at], sample[at] + _OFFSETS[at]
            within &= _LOWEST[at] * reference <= value <= _HIGHEST[at] * reference
        if within:
            return True
    return False
