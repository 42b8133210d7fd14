from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from ground_scenes import HEIGHT, LENSES, PINHOLE, WIDTH, Lens

from rfseg_ros import InputError, Intrinsics, camera_mount
from rfseg_ros.ground.calibration_file import read_camera_info
from rfseg_ros.ground.intrinsics import project_line


def project(intrinsics, start, step, count):
    pixels, line = np.empty((2, count), np.float32), np.float32([start, step])
    project_line(intrinsics.values, intrinsics.is_fisheye, *line, *pixels)
    return pixels.T


@pytest.mark.parametrize("lens", LENSES)
def test_points_land_where_opencv_puts_them(lens, rng):
    oracle = cv2.fisheye.projectPoints if lens.model == "equidistant" else cv2.projectPoints
    for _ in range(20):
        start, end = rng.uniform([-1, -1, 1.5], [1, 1, 3], (2, 3))
        points, still = np.linspace(start, end, 37)[None], np.zeros(3)
        expected = oracle(
            points, still, still, lens.matrix, np.array(lens.distortion or [0.0] * 4)
        )[0]
        found = project(lens.intrinsics, start, (end - start) / 36, 37)
        assert abs(found - expected.reshape(-1, 2)).max() < 0.01


def test_a_fisheye_sees_past_a_right_angle():
    intrinsics = Lens(80, (0, 0, 0, 0), "equidistant").intrinsics
    [(u, v)] = project(intrinsics, (1, 0, -0.2), (0, 0, 0), 1)
    assert (u, v) == pytest.approx((158 + 80 * np.arctan2(1, -0.2), 121), abs=0.01)


def test_points_behind_or_where_distortion_turns_back_are_out_of_view():
    intrinsics = Lens(250, (-0.3, 0, 0, 0)).intrinsics
    for point in (0, 0, -1), (1.8, 0, 1):  # the polynomial takes both to the image's middle
        assert project(intrinsics, point, (0, 0, 0), 1)[0, 0] < -WIDTH


def test_a_mount_looks_ahead_and_positive_pitch_looks_down():
    assert np.allclose(camera_mount(1, 2, 3, 0, 0, 0) @ [0.1, 0.2, 5, 1], [6, 1.9, 2.8, 1])
    assert np.allclose(camera_mount(0, 0, 0, 0, np.pi / 2, 0)[:3, 2], [0, 0, -1])
    assert np.allclose(camera_mount(0, 0, 0, 0, 0, np.pi / 2)[:3, 2], [0, 1, 0])
    assert np.allclose(camera_mount(0, 0, 0, np.pi / 2, 0, 0)[:3, 0], [0, 0, -1])


@pytest.fixture
def info(tmp_path):
    (path := tmp_path / "ost.yaml").write_bytes(
        b"\xef\xbb\xbfimage_width: 640\r\nimage_height: 480\r\n"
        b"camera_matrix: {data: [500, 0, 316.5, 0, 510, 242.5, 0, 0, 1]}\r\n"
        b"distortion_coefficients: {data: [-2e-1, 0, 0, 0, 0]}\r\n"
        b"projection_matrix: {data: [400, 0, 319.5, 0, 0, 400, 239.5, 0, 0, 0, 1, 0]}\r\n"
    )
    return read_camera_info(path)


def test_a_calibration_is_scaled_to_the_mask(info):
    raw, rectified = (
        Intrinsics.from_camera_info(info, HEIGHT, WIDTH, each) for each in (False, True)
    )
    assert raw.values[:5] == pytest.approx([*PINHOLE.intrinsics.values[:4], -0.2])
    assert rectified.values[:5].tolist() == [200, 200, 159.5, 119.5, 0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": np.zeros(9)}, "not calibrated"),
        ({"width": 0}, "not calibrated"),
        ({"height": 360}, "640x360, which is not the images' shape"),
        ({"distortion_model": "omni"}, "'omni' with 5 coefficients is not known"),
    ],
)
def test_an_unusable_calibration_is_refused(info, changes, cause):
    with pytest.raises(InputError, match=cause):
        Intrinsics.from_camera_info(SimpleNamespace(**vars(info) | changes), HEIGHT, WIDTH)
