"""Signs in the masks that the robot cannot see, and must not drive on them."""

import zlib
from collections import deque

import numpy as np

from rfseg_ros.arrays import Array, check_array
from rfseg_ros.errors import InputError
from rfseg_ros.ground.poses import motion
from rfseg_ros.ground.rays import Observation
from rfseg_ros.images.ignore_mask import IgnoreMask
from rfseg_ros.labels import UNLABELED

_SAMPLE = np.s_[::4, ::4]
_MOSTLY, _NEARLY_ALL = 0.5, 0.8
_RECENT = 8  # masks; the anytime node makes one of several of the same frame
_FROZEN_SECONDS, _FROZEN_REPEATS = 1.0, 4  # some drivers repeat frames to keep a rate
_FROZEN_DISTANCE, _FROZEN_ANGLE = 0.2, 0.15  # metres and radians


class FrozenError(InputError):
    """What the latest masks have put into the grid is wrong."""


class MaskChecks:
    def __init__(self, ignored: IgnoreMask) -> None:
        self._ignored, self._recent = ignored, deque[int](maxlen=_RECENT)
        self._repeats, self._seconds, self._pose = 0, 0.0, np.eye(4)

    def check(self, mask: Array, confidence: Array, pose: Array | None, seconds: float) -> None:
        """Raises an `InputError` with the cause."""
        check_array("the confidence", confidence, "uint8", mask.shape)
        mask, confidence = (np.ascontiguousarray(each[_SAMPLE]) for each in (mask, confidence))
        in_view, is_unlabeled = self._ignored.unlabel(np.zeros_like(mask)) == 0, mask == UNLABELED
        # Pixels below min_confidence keep their confidence, and blind ones have none.
        blind = np.count_nonzero(is_unlabeled & (confidence == 0) & in_view)
        if blind > _MOSTLY * np.count_nonzero(in_view) or is_unlabeled.all():
            raise InputError("the camera is blind, as most of its mask is 255")
        if pose is not None:
            self._check_change(zlib.crc32(confidence.data, zlib.crc32(mask.data)), pose, seconds)

    def _check_change(self, checksum: int, pose: Array, seconds: float) -> None:
        if checksum not in self._recent:
            self._recent.append(checksum)
            self._repeats, self._seconds, self._pose = 0, seconds, pose
            return
        self._repeats += 1
        distance, angle = motion(self._pose, pose)
        has_lasted = self._repeats >= _FROZEN_REPEATS and seconds - self._seconds >= _FROZEN_SECONDS
        if has_lasted and (distance > _FROZEN_DISTANCE or angle > _FROZEN_ANGLE):
            raise FrozenError(
                "the camera is frozen, as its masks stay identical while the robot moves"
            )


def check_view(seen: Observation) -> None:
    """A cover over less than half of the frame can still hide all of the ground."""
    if not (in_view := np.count_nonzero(seen.cells)):
        raise InputError(
            "the camera sees no ground within max_range; check its pose, that a pose from"
            " TF is of its optical frame, and that a cell is no smaller than a pixel on the ground"
        )
    is_blind = (seen.labels == UNLABELED) & (seen.confidences == 0)
    if np.count_nonzero(is_blind) > _NEARLY_ALL * in_view:
        raise InputError("the camera is blind where it looks at the ground")
