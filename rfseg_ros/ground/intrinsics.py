"""From a point in a camera's optical frame to its pixel, by OpenCV's models of distortion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.kernels.compiler import inlined, kernel

OUT_OF_VIEW = np.float32(-1e6)
_PINHOLE_MODELS, _FISHEYE_MODELS = (
    ("", "plumb_bob", "rational_polynomial"),
    ("equidistant", "fisheye"),
)
_WIDEST_PINHOLE, _WIDEST_FISHEYE = np.tan(np.radians(85)), np.radians(115)  # from the axis
_ASPECT_TOLERANCE = 0.02
_ONE, _TWO = np.float32(1), np.float32(2)


class Intrinsics(NamedTuple):
    """For images of one size. A pixel's centre is a whole number."""

    width: int
    height: int
    is_fisheye: bool
    values: Array  # float32: fx, fy, cx, cy; k1, k2, p1, p2, k3, k4, k5, k6; the largest radius

    @classmethod
    def of(
        cls, width: int, height: int, matrix: Any, distortion: Sequence[float] = (), model: str = ""
    ) -> "Intrinsics":
        """From the 3x3 camera matrix, and the coefficients and the name of a distortion model."""
        (fx, _, cx), (_, fy, cy), _ = np.reshape(matrix, (3, 3))
        if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy, *distortion]).all()):
            raise InputError("the camera is not calibrated: its CameraInfo has no focal length")
        is_fisheye = model.lower() in _FISHEYE_MODELS
        known = 4 if is_fisheye else 8 if model.lower() in _PINHOLE_MODELS else 0
        if any(distortion[known:]):
            raise InputError(
                f"the distortion model {model[:40]!r} with {len(distortion)} coefficients is not"
                " known; use plumb_bob, rational_polynomial or equidistant"
            )
        coefficients = np.zeros(8)
        coefficients[: len(distortion[:known])] = distortion[:known]
        largest = _largest_radius(coefficients, is_fisheye)
        values = np.array([fx, fy, cx, cy, *coefficients, largest], np.float32)
        return cls(width, height, is_fisheye, values)

    @classmethod
    def from_camera_info(
        cls, info: Any, height: int, width: int, rectified: bool = False
    ) -> "Intrinsics":
        """From a sensor_msgs/CameraInfo, for the camera's images scaled to this size."""
        scaling = to_image_size(info, height, width)
        if rectified:
            return cls.of(width, height, scaling @ np.reshape(info.p, (3, 4))[:, :3])
        matrix = scaling @ np.reshape(info.k, (3, 3))
        return cls.of(width, height, matrix, list(info.d), info.distortion_model)


def to_image_size(info: Any, height: int, width: int) -> Array:
    """3x3, from the calibrated pixels to an image's, with binning and the region of interest."""
    region = info.roi
    across, down = region.width or info.width, region.height or info.height
    if not (across and down):
        raise InputError("the camera is not calibrated: its CameraInfo has no size")
    x, y = width / across, height / down
    squeeze = x * (info.binning_x or 1) / (y * (info.binning_y or 1))
    if abs(squeeze - 1) > _ASPECT_TOLERANCE + 1 / min(width, height):
        raise InputError(f"the CameraInfo is for {across}x{down}, which is not the images' shape")
    return np.array(
        [
            [x, 0, (0.5 - region.x_offset) * x - 0.5],
            [0, y, (0.5 - region.y_offset) * y - 0.5],
            [0, 0, 1],
        ]
    )


def _largest_radius(coefficients: Array, is_fisheye: bool) -> float:
    """Beyond it the polynomial turns back, and would bring unseen points into the image."""
    radii = np.linspace(0, _WIDEST_FISHEYE if is_fisheye else _WIDEST_PINHOLE, 2000)
    above = coefficients[:4] if is_fisheye else coefficients[[0, 1, 4]]
    distorted = radii * polyval(radii**2, [1, *above]) / polyval(radii**2, [1, *coefficients[5:]])
    turns = np.flatnonzero(np.diff(distorted) <= 0)
    return float(radii[turns[0] if len(turns) else -1])


@kernel
def project_line(
    values: Array, is_fisheye: bool, start: Array, step: Array, us: Array, vs: Array
) -> None:
    """Fill in the pixels of the points `start + n * step`, or `OUT_OF_VIEW`. All are float32."""
    fx, fy, cx, cy, largest = values[0], values[1], values[2], values[3], values[12]
    k1, k2, p1, p2, k3 = values[4], values[5], values[6], values[7], values[8]
    k4, k5, k6 = values[9], values[10], values[11]
    x0, y0, z0, dx, dy, dz = start[0], start[1], start[2], step[0], step[1], step[2]
    if is_fisheye:  # whose four coefficients are the first four
        for n in range(len(us)):
            x, y, z = x0 + np.float32(n) * dx, y0 + np.float32(n) * dy, z0 + np.float32(n) * dz
            radius = np.sqrt(x * x + y * y) + np.float32(1e-12)
            angle = _angle_from_axis(radius, z)
            a2 = angle * angle
            scale = angle * (_ONE + a2 * (k1 + a2 * (k2 + a2 * (p1 + a2 * p2)))) / radius
            us[n] = fx * x * scale + cx if angle < largest else OUT_OF_VIEW
            vs[n] = fy * y * scale + cy
        return
    for n in range(len(us)):
        nearness = _ONE / (z0 + np.float32(n) * dz)
        x, y = (x0 + np.float32(n) * dx) * nearness, (y0 + np.float32(n) * dy) * nearness
        r2 = x * x + y * y
        scale = (_ONE + r2 * (k1 + r2 * (k2 + r2 * k3))) / (_ONE + r2 * (k4 + r2 * (k5 + r2 * k6)))
        u = fx * (x * scale + _TWO * p1 * x * y + p2 * (r2 + _TWO * x * x)) + cx
        us[n] = u if (nearness > 0) & (r2 < largest * largest) else OUT_OF_VIEW
        vs[n] = fy * (y * scale + _TWO * p2 * x * y + p1 * (r2 + _TWO * y * y)) + cy


@inlined
def _angle_from_axis(radius: Any, z: Any) -> Any:
    """atan2, which would not vectorise: halve the angle twice, and take a Padé approximant."""
    half = radius / (np.sqrt(radius * radius + z * z) + z)
    t = half / (_ONE + np.sqrt(_ONE + half * half))
    t2 = t * t
    above = np.float32(945) + t2 * (np.float32(735) + t2 * np.float32(64))
    below = np.float32(945) + t2 * (np.float32(1050) + t2 * np.float32(225))
    return np.float32(4) * t * above / below
