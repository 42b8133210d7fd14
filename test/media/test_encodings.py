from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from rfseg_ros import InputError
from rfseg_ros.media.encodings import decode_compressed, decode_raw

HEIGHT, WIDTH = 16, 24
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH))
FRAME = np.dstack([40 + COLUMNS, 120 + ROWS, 200 - COLUMNS]).astype(np.uint8)
GREY = FRAME[..., 1]
OPAQUE = np.full_like(GREY, 255)


def message(encoding, pixels, padding=0, big_endian=False):
    rows = pixels.reshape(len(pixels), -1)
    if encoding.endswith("16"):
        rows = (rows.astype(int) * 256 + 99).astype(">u2" if big_endian else "<u2").view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)])
    layout = {"width": WIDTH, "height": HEIGHT, "step": rows.shape[1], "is_bigendian": big_endian}
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), **layout)


def mosaic(pattern):
    channels = np.reshape(["bgr".index(letter) for letter in pattern], (2, 2))
    return FRAME[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


def yuv_layouts():
    planar = cv2.cvtColor(FRAME, cv2.COLOR_BGR2YUV_I420)
    y, (u, v) = planar[:HEIGHT], planar[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)
    uv, vu = (np.dstack(pair).reshape(HEIGHT // 2, WIDTH) for pair in [(u, v), (v, u)])
    return {
        **dict.fromkeys(["yuv422", "uyvy"], np.dstack([uv.repeat(2, axis=0), y])),
        **dict.fromkeys(["yuv422_yuy2", "yuyv"], np.dstack([y, uv.repeat(2, axis=0)])),
        "nv12": np.vstack([y, uv]),
        "nv21": np.vstack([y, vu]),
    }


EITHER_DEPTH = {
    "bgr": FRAME,
    "rgb": FRAME[..., ::-1],
    "bgra": np.dstack([FRAME, OPAQUE]),
    "rgba": np.dstack([FRAME[..., ::-1], OPAQUE]),
    "mono": GREY,
    **{f"bayer_{pattern}": mosaic(pattern) for pattern in ["rggb", "bggr", "gbrg", "grbg"]},
}
ENCODED = {
    **{f"{name}{bits}": pixels for name, pixels in EITHER_DEPTH.items() for bits in (8, 16)},
    **yuv_layouts(),
    "8UC1": GREY,
    "8UC3": FRAME,
}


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
