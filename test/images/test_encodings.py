from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from pictures import ENCODED, FRAME, GREY, message, mosaic

from rfseg_ros import InputError
from rfseg_ros.images.encodings import decode_compressed, decode_raw


@pytest.mark.parametrize("encoding", ENCODED)
def test_every_encoding_gives_the_picture(encoding):
    expected = np.dstack([GREY] * 3) if ENCODED[encoding] is GREY else FRAME
    loss = 4 if encoding.startswith(("bayer", "yu", "uy", "nv")) else 0
    for padding, big_endian in (0, False), (5, False), (5, True):
        frame = decode_raw(message(encoding, ENCODED[encoding], padding, big_endian))
        assert frame.dtype == np.uint8
        assert abs(frame - expected.astype(int)).max() <= loss


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_camera_may_fill_only_the_low_bits(bits):
    words = FRAME.astype(np.uint16) << (bits - 8)
    raw = SimpleNamespace(**vars(message("bgr16", FRAME)) | {"data": words.tobytes()})
    png = SimpleNamespace(format="bgr16; png compressed bgr16", data=cv2.imencode(".png", words)[1])
    assert np.array_equal([decode_raw(raw, bits), decode_compressed(png, bits)], [FRAME] * 2)
    assert np.array_equal(decode_raw(raw, bits - 1), (2 * FRAME.astype(int)).clip(0, 255))


@pytest.mark.parametrize("encoding", ["bgr8", "rgb8", "rgba8", "bgra8", "mono8"])
def test_decoding_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    image = bridge.cv2_to_imgmsg(np.ascontiguousarray(ENCODED[encoding]), encoding)
    assert np.array_equal(decode_raw(image), bridge.imgmsg_to_cv2(image, "bgr8"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "32FC1"}, "a depth image"),
        ({"encoding": "cmyk"}, "'cmyk' is not a known"),
        ({"width": 9000, "height": 9000}, "too many pixels"),
        ({"data": b"short"}, "5 bytes in rows of 72 are too few"),
        ({"step": 10}, "too few"),
        ({"width": 0}, "not 0x16"),
        ({"encoding": "yuyv", "width": 23}, "odd width"),
        ({"encoding": "nv12", "width": 23, "height": 4}, "odd or tiny"),
    ],
)
def test_a_bad_raw_frame_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode_raw(SimpleNamespace(**vars(message("bgr8", FRAME)) | changes))


@pytest.mark.parametrize(
    ("name", "suffix", "pixels"),
    [
        ("jpeg", ".jpg", FRAME),
        ("", ".png", FRAME),
        ("rgb8; jpeg compressed bgr8", ".jpg", FRAME),
        ("bayer_rggb8; png compressed ", ".png", mosaic("rggb")),
    ],
)
def test_compressed_formats_give_the_picture(name, suffix, pixels):
    data = cv2.imencode(suffix, pixels)[1].tobytes()
    assert (
        abs(decode_compressed(SimpleNamespace(format=name, data=data)) - FRAME.astype(int)).max()
        < 6
    )


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("jpeg", b"", "damaged"),
        ("jpeg", b"junk", "damaged"),
        ("jpeg", cv2.imencode(".jpg", FRAME)[1].tobytes()[:-20], "cut short"),
        ("16UC1; compressedDepth", b"", "depth"),
    ],
)
def test_a_bad_compressed_frame_is_refused(name, data, cause):
    with pytest.raises(InputError, match=cause):
        decode_compressed(SimpleNamespace(format=name, data=data))
