"""From 16-bit pixels to 8. No message or file says how many of the 16 bits a camera fills."""

import cv2
import numpy as np

from rfseg_ros.arrays import Array

_USUAL_DEPTHS = 10, 12, 14, 16
_SAMPLES_A_SIDE = 64
_PERCENTILES = 0.5, 25, 50, 75, 99.5
_NARROW, _NARROW_MIDDLE_HALF = 48, 8  # grey levels, after dropping the low bits
# In counts, which are hundredths of a kelvin in a radiometric camera. The first keeps a closed
# shutter's noise from becoming a picture. What lies beyond the second, such as a fire, saturates.
_LEAST_RANGE, _FARTHEST_FROM_MEDIAN = 256, 2560


class BitDepth:
    """Of one camera. With `given` at 0 it is inferred, and a dark frame does not lower it again.

    A thermal camera fills only a narrow band far above zero, which is stretched in each frame.
    Such a camera has no shadows, so one that has ever shown any is not thermal.
    """

    def __init__(self, given: int) -> None:
        self._given, self.bits = given, given or _USUAL_DEPTHS[0]
        self._was_narrow = self._had_shadows = False

    @property
    def is_thermal(self) -> bool:
        return self._was_narrow and not self._had_shadows

    def to_bytes(self, pixels: Array, is_grey: bool) -> Array:
        """`pixels` is [height, width] or [height, width, channels], in either byte order."""
        pixels = np.require(pixels, np.uint16, ["ALIGNED"])
        if not self._given:
            # Odd steps meet each colour of a mosaic, and the first row may hold a camera's notes.
            rows, columns = (side // _SAMPLES_A_SIDE | 1 for side in pixels.shape[:2])
            sample = pixels[min(rows, len(pixels) - 1) :: rows, ::columns]
            needed = int(np.atleast_3d(sample)[..., :3].max()).bit_length()  # without alpha
            self.bits = next(each for each in _USUAL_DEPTHS if each >= max(needed, self.bits))
            if is_grey and not self._had_shadows and (band := self._thermal_band(sample)):
                return _stretch(pixels, *band)
        step = 1 << self.bits - 8
        # The offset turns OpenCV's rounding into dropping the low bits.
        scaled = cv2.convertScaleAbs(pixels, alpha=1 / step, beta=(1 - step) / (2 * step))
        return scaled.reshape(pixels.shape)

    def _thermal_band(self, sample: Array) -> tuple[float, float] | None:
        if not (values := sample[sample > 0]).size:  # rectifying leaves zeros at the borders
            return None
        low, lower, median, upper, high = np.percentile(values, _PERCENTILES).tolist()
        self._had_shadows, step = low < median / 2, 1 << self.bits - 8
        is_narrow = high - low < _NARROW * step or upper - lower < _NARROW_MIDDLE_HALF * step
        # If the low bits never vary, these are 8-bit pictures in a wider type.
        self._was_narrow |= is_narrow and bool(np.ptp(values % step))
        if not self.is_thermal:
            return None
        distances = abs(values - np.float32(median))
        near = values[distances <= distances.min() + _FARTHEST_FROM_MEDIAN]
        low, high = np.percentile(near, [_PERCENTILES[0], _PERCENTILES[-1]]).tolist()
        margin = max(_LEAST_RANGE - (high - low), 0) / 2
        return low - margin, high + margin


def _stretch(pixels: Array, low: float, high: float) -> Array:
    gain = 255 / (high - low)
    return cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U).reshape(
        pixels.shape
    )
