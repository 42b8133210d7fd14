import struct

import av
import numpy as np
import pytest

from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.recordings.video_writer import write_video

ONE = 1 << 16  # in a display matrix


@pytest.fixture(scope="module")
def frames(drive):
    return np.array([drive.frame(600 + step)[0] for step in range(3)])


def encode(path, pictures, codec, given, stored):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 10, pix_fmt=stored)
        stream.codec_context.height, stream.codec_context.width = pictures.shape[1:3]
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, given)))
        file.mux(stream.encode(None))
    return path


def error(recording, expected):
    return abs(np.array(list(recording), int) - expected).mean()


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, ONE, -ONE, 0), lambda frames: np.rot90(frames, -1, (1, 2))),
        ((-ONE, 0, 0, -ONE), lambda frames: np.rot90(frames, 2, (1, 2))),
        ((0, -ONE, ONE, 0), lambda frames: np.rot90(frames, 1, (1, 2))),
        ((-ONE, 0, 0, ONE), lambda frames: frames[:, :, ::-1]),
    ],
)
def test_frames_are_turned_as_a_player_shows_them(frames, tmp_path, matrix, shown):
    write_video(path := tmp_path / "phone.mp4", frames, 30)
    data, (a, b, c, d) = bytearray(path.read_bytes()), matrix
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert error(open_recording(path), shown(frames)) < 7


@pytest.mark.parametrize(
    ("name", "codec", "stored"),
    [("a.mp4", "libsvtav1", "yuv420p"), ("a.mkv", "libx264", "yuv420p10le")],
)
def test_av1_and_ten_bit_video_are_read(frames, tmp_path, name, codec, stored):
    recording = open_recording(encode(tmp_path / name, frames, codec, "bgr24", stored))
    assert error(recording, frames) < 8
    assert (recording.length, recording.rate) == (3, 10)


def test_a_lossless_video_of_12_bit_data_gives_the_pictures(frames, tmp_path):
    grey = frames[..., 1]
    path = encode(tmp_path / "deep.mkv", np.uint16(grey) << 4, "ffv1", "gray16le", "gray16le")
    assert error(open_recording(path), grey[..., None]) == 0


@pytest.mark.parametrize("rate", [0.1, 30000 / 1001, 211.222, 960])
def test_an_mp4_is_what_browsers_play_at_any_rate_and_size(frames, tmp_path, rate):
    write_video(path := tmp_path / "out.mp4", frames[:, :143, :191], rate)
    with av.open(str(path)) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == (
            "h264",
            "yuv420p",
            192,
            144,
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert open_recording(path).rate == pytest.approx(rate, rel=1e-3)
    assert error(open_recording(path), frames) < 7


def test_a_title_need_not_be_utf_8(frames, tmp_path):
    write_video(path := tmp_path / "old.avi", frames, 10)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert error(open_recording(path), frames) < 7
