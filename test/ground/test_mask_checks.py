import cv2
import numpy as np
import pytest
from ground_scenes import PINHOLE, render, sure

from rfseg_ros import GroundMapper, InputError, camera_mount, load_model
from rfseg_ros.ground.mask_checks import FrozenError, MaskChecks, check_view
from rfseg_ros.ground.poses import from_angles
from rfseg_ros.images.ignore_mask import IgnoreMask

LEVEL = camera_mount(0, 0, 1, 0, 0, 0)


def covered(rows, confidence=0):
    mask, confidences = sure(render(LEVEL))
    mask[-rows:], confidences[-rows:] = 255, confidence
    return mask, confidences


def test_only_what_is_neither_unsure_nor_ignored_is_blind(tmp_path):
    cv2.imwrite(str(bonnet := tmp_path / "bonnet.png"), np.uint8([[0], [255]]))
    MaskChecks(IgnoreMask("")).check(*covered(150, confidence=90), None, 0)
    MaskChecks(IgnoreMask(str(bonnet))).check(*covered(150), None, 0)
    with pytest.raises(InputError, match="blind"):
        MaskChecks(IgnoreMask("")).check(*covered(150), None, 0)


def test_a_view_without_ground_is_refused():
    mapper = GroundMapper(load_model("street"))
    check_view(mapper.update(*covered(30), PINHOLE.intrinsics, LEVEL).seen)
    for mount, cause in (
        (LEVEL, "blind where it looks"),
        (camera_mount(0, 0, 1, 0, -1, 0), "no ground"),
    ):
        with pytest.raises(InputError, match=cause):
            check_view(mapper.update(*covered(100), PINHOLE.intrinsics, mount).seen)


def test_a_frozen_camera_is_found_on_a_turn_though_its_stages_vary():
    checks, mask = MaskChecks(IgnoreMask("")), render(LEVEL)

    def turn(frames):
        for number in frames:
            pose = from_angles(0, 0, 0, 0, 0, number / 20)
            checks.check(*sure(mask, 200 + number % 3), pose, number / 10)

    turn(range(12))
    with pytest.raises(FrozenError):
        turn(range(12, 14))
