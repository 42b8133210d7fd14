from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from pictures import ENCODED, message

from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.reduced import decode_reduced

# An EXIF segment that asks for a quarter turn.
TURNED = bytes.fromhex("ffe100224578696600004d4d002a00000008000101120003000000010006000000000000")


def picture(width, height):
    corners = np.uint8([[(20, 90, 200), (200, 60, 30)], [(90, 220, 90), (250, 250, 250)]])
    return cv2.resize(corners, (width, height))


@pytest.mark.parametrize("encoding", ENCODED)
def test_a_view_of_a_raw_frame_shows_the_decoded_pixels(encoding):
    raw = message(encoding, ENCODED[encoding], 5)
    frame, shape = Decoder().message(raw, (1, 1))
    assert np.array_equal(frame, Decoder().message(raw).frame)
    assert shape == (raw.height, raw.width)
    in_place = encoding in {"rgb8", "bgr8", "rgba8", "bgra8", "mono8", "8UC1", "8UC3", "8UC4"}
    assert np.shares_memory(frame, np.frombuffer(raw.data, np.uint8)) == in_place


@pytest.mark.parametrize("progressive", [0, 1])
@pytest.mark.parametrize(
    ("size", "reduced"),
    [((79, 60), (79, 60)), ((81, 61), (41, 31)), ((900, 130), (225, 33)), ((700, 500), (88, 63))],
)
def test_a_jpeg_is_reduced_as_far_as_leaves_the_size_asked_for(size, reduced, progressive):
    data = cv2.imencode(".jpg", picture(*size), [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive])[1]
    frame, shape = Decoder().message(SimpleNamespace(format="jpeg", data=data), (40, 30))
    assert (frame.shape[1::-1], shape[::-1]) == (reduced, size)
    assert abs(frame - picture(*reduced).astype(int)).mean() < 3


@pytest.mark.parametrize("size", [(200, 120), (200, 199), (200, 200)])
@pytest.mark.parametrize(
    "flags", [cv2.IMREAD_COLOR, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION]
)
def test_the_shape_is_that_of_the_whole_picture_however_exif_turns_it(size, flags):
    data = cv2.imencode(".jpg", picture(*size))[1].tobytes()
    data = data[:2] + TURNED + data[2:]
    expected = size if flags == cv2.IMREAD_COLOR else size[::-1]
    assert decode_reduced(data, flags, "turned", (20, 20)).shape == expected


def test_other_formats_are_decoded_whole():
    data = cv2.imencode(".png", picture(200, 120))[1].tobytes()
    assert np.array_equal(
        decode_reduced(data, cv2.IMREAD_COLOR, "", (20, 20)).frame, picture(200, 120)
    )
