from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from pictures import decode

from rfseg_ros import Segmenter
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.input_checks import check_input, describe_depth
from rfseg_ros.settings import CameraSettings


@pytest.fixture
def frame(drive):
    return drive.frame(700)[0]


def raw(words):
    height, width, *_ = words.shape
    return SimpleNamespace(
        encoding="mono16" if words.ndim == 2 else "bgr16",
        data=words.astype("<u2").tobytes(),
        width=width,
        height=height,
        step=2 * words[0].size,
        is_bigendian=False,
    )


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("channels", [np.s_[:], 1])
def test_any_usual_depth_gives_the_8_bit_picture(frame, rng, tmp_path, bits, channels):
    picture = frame[..., channels]
    low_bits = rng.integers(1 << bits - 8, size=picture.shape, dtype=np.uint16)
    words = np.uint16(picture) << bits - 8 | low_bits
    cv2.imwrite(str(path := tmp_path / "deep.png"), words)
    png = SimpleNamespace(format="png", data=path.read_bytes())
    for decoded in decode(raw(words)), decode(png), Decoder().file(path).frame:
        assert (decoded == np.atleast_3d(picture)).all()
    doubled = np.atleast_3d(words >> bits - 9).clip(0, 255)
    assert (decode(raw(words), bit_depth=bits - 1) == doubled).all()


def test_a_dark_frame_keeps_its_cameras_depth_even_if_it_comes_first(frame, tmp_path):
    pictures, paths = [frame >> 3, frame], [tmp_path / "0.png", tmp_path / "1.png"]
    for path, picture in zip(paths, pictures, strict=True):
        cv2.imwrite(str(path), np.uint16(picture) << 4)
    decoder = Decoder.of_files(paths)
    assert np.array_equal([decoder.file(path).frame for path in paths], pictures)
    assert "12-bit data" in describe_depth(decoder)


@pytest.mark.parametrize(("coldest", "counts_a_level"), [(29000, 8), (31000, 3), (7601, 2)])
def test_a_thermal_band_fills_the_grey_levels_whatever_its_place(frame, coldest, counts_a_level):
    grey = frame[..., 1].astype(int)
    heat = coldest + grey * counts_a_level
    heat[:, :9] = 0  # a rectified border
    seen = decode(raw(heat))[:, 9:, 0]
    assert np.corrcoef(seen.ravel(), grey[:, 9:].ravel())[0, 1] > 0.99
    assert (seen.min(), seen.max()) == (0, 255)


def test_a_fire_leaves_the_rest_of_a_thermal_picture_its_contrast(frame):
    heat = 29000 + 8 * frame[..., 1].astype(int)
    calm = decode(raw(heat))
    heat[:30, :60] = 55000
    burning = decode(raw(heat))
    assert burning[:30, :60].min() == 255
    assert abs(burning[30:] - calm[30:].astype(int)).mean() < 3


def test_no_stretch_makes_a_picture_of_a_shutter_or_of_fog(frame, model, rng):
    shutter = rng.normal(29500, 5, frame.shape[:2])
    assert Segmenter(model).segment(decode(raw(shutter))).blind_share == 1
    decoder, grey = Decoder(), frame[..., 1].astype(int)
    decoder.message(raw(grey << 4))
    assert np.ptp(decoder.message(raw(3000 + grey)).frame) <= 16


def test_a_wrong_bit_depth_is_pointed_out(frame):
    for bits, words in (16, "fill at most 12 bits"), (8, "overflow"), (12, ""):
        decoder = Decoder(CameraSettings(bit_depth=bits))
        finding = check_input(decoder.message(raw(np.uint16(frame) << 4)).frame, decoder)
        assert words in finding
        assert bool(finding) == bool(words)
