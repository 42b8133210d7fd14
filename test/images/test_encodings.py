from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from pictures import ENCODED, FRAME, GREY, decode, message, mosaic

from rfseg_ros import InputError
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.input_checks import check_input


@pytest.mark.parametrize("encoding", ENCODED)
def test_every_encoding_gives_the_picture(encoding):
    expected = np.dstack([GREY] * 3) if ENCODED[encoding] is GREY else FRAME
    loss = 4 if encoding.startswith(("bayer", "yu", "uy", "nv")) else 0
    for padding, big_endian in (0, False), (5, False), (5, True):
        frame = decode(message(encoding, ENCODED[encoding], padding, big_endian))
        assert frame.dtype == np.uint8
        assert abs(frame - expected.astype(int)).max() <= loss


@pytest.mark.parametrize("step", [24, 27, 72])
def test_nv24_has_a_plane_of_chroma_pairs_with_twice_the_step(step):
    weights = [[25.0, 128.6, 65.5], [112, -74.2, -37.8], [-18.2, -93.8, 112]]  # BT.601
    yuv = np.rint(FRAME / 255 @ np.transpose(weights) + (16, 128, 128)).astype(np.uint8)
    padding = 3 * (step == 27)
    planes = [np.pad(plane, [(0, 0), (0, padding), (0, 0)]) for plane in np.dsplit(yuv, [1])]
    layout = {"encoding": "nv24", "step": step, "data": b"".join(map(np.ndarray.tobytes, planes))}
    frame = decode(SimpleNamespace(**vars(message("bgr8", FRAME)) | layout))
    assert abs(frame - FRAME.astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("claimed", "true"), [("yuv422", "YUYV"), ("mono8", "bayer_grbg8"), ("16UC1", "mono16")]
)
def test_the_encoding_can_be_overridden(claimed, true):
    sent = message(true.lower(), ENCODED[true.lower()])
    expected, sent.encoding = decode(sent), claimed
    assert np.array_equal(decode(sent, encoding=true), expected)


def test_a_compressed_mosaic_is_demosaiced_unless_it_was_made_grey():
    data = cv2.imencode(".png", mosaic("rggb"))[1].tobytes()
    grey = SimpleNamespace(format="bayer_rggb8; png compressed mono8", data=data)
    assert np.array_equal(decode(grey), np.dstack([mosaic("rggb")] * 3))
    assert abs(decode(grey, encoding="bayer_rggb8") - FRAME.astype(int)).max() <= 4
    with pytest.raises(InputError, match="yuyv does not fit"):
        decode(grey, encoding="yuyv")


@pytest.mark.parametrize("encoding", ["bgr8", "rgb8", "rgba8", "bgra8", "mono8"])
def test_decoding_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    from rfseg_ros.ros.outputs.image_messages import to_message

    image = to_message(ENCODED[encoding], encoding)
    assert np.array_equal(decode(image), bridge.imgmsg_to_cv2(image, "bgr8"))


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
        decode(SimpleNamespace(**vars(message("bgr8", FRAME)) | changes))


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
    assert abs(decode(SimpleNamespace(format=name, data=data)) - FRAME.astype(int)).max() < 6


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("jpeg", b"", "damaged"),
        ("jpeg", b"junk", "damaged"),
        ("jpeg", cv2.imencode(".jpg", FRAME)[1].tobytes()[:-20], "cut short"),
        ("16UC1; compressedDepth", b"", "depth"),
        ("h265", b"\0\0\0\1", r"video stream \(H.265\); decode it"),
    ],
)
def test_a_bad_compressed_frame_is_refused(name, data, cause):
    with pytest.raises(InputError, match=cause):
        decode(SimpleNamespace(format=name, data=data))


def test_a_mislabelled_encoding_is_pointed_out(drive):
    frame = drive.frame(700)[0]
    assert not check_input(frame, Decoder())
    for picture in frame, frame[..., [1, 1, 1]]:
        luma, chroma = np.dsplit(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb), [1])
        yuyv = np.dstack([luma, chroma[:, ::2, ::-1].reshape(luma.shape)])
        assert "set encoding" in check_input(cv2.cvtColor(yuyv, cv2.COLOR_YUV2BGR_UYVY), Decoder())


def test_colour_that_does_not_suit_the_model_is_pointed_out(drive):
    colour, decoder = drive.frame(600)[0], Decoder()
    grey, black = colour[..., [1, 1, 1]], 0 * colour
    for frame, in_colour in (colour, True), (grey, False), (grey, None), (black, True):
        assert not check_input(frame, decoder, in_colour)
    assert "frames are grey" in check_input(grey, decoder, True)
    assert "trained on grey" in check_input(colour, decoder, False)
