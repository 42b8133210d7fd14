import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("rosbags")

from bags import (
    COMPRESSED,
    DELAY,
    FIRST_STAMP,
    PERIOD,
    RAW,
    encode_stream,
    serialized_image,
    write_bag,
    write_stream_bag,
)
from mcap.writer import IndexType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import zstd

from rfseg_ros import InputError
from rfseg_ros.recordings.message_types import COMPRESSED_VIDEO, FFMPEG_PACKET, type_store
from rfseg_ros.recordings.opening import open_recording

FRAMES = np.random.default_rng(0).integers(256, size=(12, 300, 400, 3), dtype=np.uint8)
KINDS = [
    *[("mcap", each) for each in (None, "storage", "file", "message")],
    *[("sqlite3", each) for each in (None, "file", "message")],
    *[("ros1", each) for each in (None, "bz2", "lz4")],
]


def storage_file(path):
    return path if path.is_file() else next(path.glob("flight*"))


@pytest.fixture
def path(tmp_path):
    return lambda storage: tmp_path / ("flight.bag" if storage == "ros1" else "flight")


@pytest.mark.parametrize(("storage", "compression"), KINDS)
@pytest.mark.parametrize("topic", ["/image", "/image/compressed"])
def test_every_kind_of_bag_gives_its_frames(path, storage, compression, topic, capsys):
    bag = write_bag(path(storage), FRAMES[:3], storage, compression, [topic])
    bag = bag.rename(bag.with_stem("day #2 at 50%"))
    for source in bag, storage_file(bag):
        recording = open_recording(source)
        assert np.array_equal(list(recording), FRAMES[:3])
        assert (recording.length, recording.rate) == (3, 10)
        stamps = [FIRST_STAMP + number * PERIOD for number in range(3)]
        headers = [
            (entry.stamp, entry.logged - DELAY, entry.frame_id) for entry in recording.entries()
        ]
        assert headers == [(stamp, stamp, "optical") for stamp in stamps]
    assert not capsys.readouterr().err


def test_a_bag_as_humble_writes_it_has_no_definitions(tmp_path):
    bag = write_bag(tmp_path / "flight", FRAMES[:2], "sqlite3")
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    assert np.array_equal(list(open_recording(bag)), FRAMES[:2])


def test_the_files_of_a_split_bag_follow_in_natural_order(tmp_path):
    (tmp_path / "split").mkdir()
    for number in range(11):
        part = storage_file(write_bag(tmp_path / f"flight{number}", FRAMES[number : number + 1]))
        part.rename(tmp_path / f"split/flight_{number}.mcap")
    assert np.array_equal(list(open_recording(tmp_path / "split")), FRAMES[:11])


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_a_truncated_bag_gives_what_it_has_and_says_where_it_broke(
    path, storage, compression, capsys
):
    file = storage_file(bag := write_bag(path(storage), FRAMES, storage, compression))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    frames = list(open_recording(bag))
    assert 6 <= len(frames) <= 8
    assert np.array_equal(frames, FRAMES[: len(frames)])
    [line] = capsys.readouterr().err.splitlines()
    assert f"{file} breaks off after {len(frames)} frames" in line


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_any_damage_gives_frames_or_a_plain_error(path, storage, rng):
    file = storage_file(write_bag(path(storage), FRAMES[:4, :4, :4], storage))
    intact, outcomes = np.fromfile(file, np.uint8), set()
    for _ in range(40):
        damaged = intact[: rng.integers(2 * len(intact))].copy()
        damaged[rng.random(len(damaged)) < 0.0005] = 255
        damaged.tofile(file)
        try:
            outcomes.add(bool(list(open_recording(file))))
        except InputError:
            outcomes.add(False)
    assert outcomes == {False, True}


def test_several_image_topics_are_listed_until_one_is_chosen(tmp_path):
    bag = write_bag(tmp_path / "flight", FRAMES[:1], topics=["/left/image", "/right/compressed"])
    with pytest.raises(InputError, match="--topic: /left/image, /right/compressed"):
        open_recording(bag)
    with pytest.raises(InputError, match="no images on /chatter, only on /left"):
        open_recording(bag, "/chatter")
    for topic in "left/image", "/right":
        assert np.array_equal(list(open_recording(bag, topic)), FRAMES[:1])


def test_bad_frames_are_left_out_and_counted(tmp_path, capsys):
    bag = write_bag(tmp_path / "flight", [FRAMES[0], "32FC1", "odd", FRAMES[1]])
    assert np.array_equal(list(open_recording(bag)), FRAMES[:2])
    assert "2 bad frames" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"no usable frame.*a depth image"):
        list(open_recording(write_bag(tmp_path / "depth", ["32FC1"])))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_frames_are_read_as_they_are_asked_for(path, storage):
    recording = open_recording(write_bag(path(storage), [*FRAMES] * 5, storage))
    next(iter(recording))
    tracemalloc.start()
    count = sum(1 for _ in recording)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 60 > 3 * peak / FRAMES[0].nbytes


def test_a_bag_folder_is_what_its_metadata_lists(tmp_path, capsys):
    bag = write_bag(tmp_path / "flight", FRAMES[:3], compression="file")
    packed = storage_file(bag)
    packed.with_suffix("").write_bytes(zstd.decompress(packed.read_bytes()))  # as a play leaves it
    assert np.array_equal(list(open_recording(bag)), FRAMES[:3])
    assert not capsys.readouterr().err
    storage_file(write_bag(tmp_path / "flight2", FRAMES[3:4])).rename(bag / "other.mcap")
    assert np.array_equal(list(open_recording(bag)), FRAMES[:3])
    assert "other.mcap, as metadata.yaml does not list it" in capsys.readouterr().err
    (bag / "metadata.yaml").rename(tmp_path / "metadata.yaml")
    assert np.array_equal(list(open_recording(bag)), FRAMES[:4])
    (tmp_path / "metadata.yaml").rename(bag / "metadata.yaml")
    for each in bag.glob("flight*"):
        each.unlink()
    with pytest.raises(InputError, match=r"flight\.mcap is missing from the bag"):
        open_recording(bag)


def test_a_realsense_viewer_bag_gives_its_colour_frames(tmp_path):
    store = type_store(is_ros1=True)
    with rosbag1.Writer(tmp_path / "viewer.bag") as writer:
        for number, stream in enumerate(["Depth_0", "Color_0"]):
            topic = f"/device_0/sensor_{number}/{stream}/image/data"
            data = serialized_image(FRAMES[number], is_ros1=True) + np.float32(0.001).tobytes()
            writer.write(writer.add_connection(topic, RAW, typestore=store), FIRST_STAMP, data)
    assert np.array_equal(list(open_recording(tmp_path / "viewer.bag")), FRAMES[1:2])


@pytest.mark.parametrize("profile", ["ros1", "ros2", ""])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"use_chunking": False},
        {"index_types": IndexType.CHUNK},
        {
            "index_types": IndexType.NONE,
            "use_statistics": False,
            "repeat_channels": False,
            "repeat_schemas": False,
        },
    ],
)
def test_whatever_mcaps_own_writer_makes_gives_its_frames(tmp_path, capsys, profile, layout):
    is_ros1 = profile == "ros1"
    with (tmp_path / "flight.mcap").open("wb") as file:
        writer = McapWriter(file, **layout)
        writer.start(profile)
        kind, encodings = (
            ("sensor_msgs/Image", ("ros1msg", "ros1")) if is_ros1 else (RAW, ("ros2msg", "cdr"))
        )
        channel = writer.register_channel(
            "/image", encodings[1], writer.register_schema(kind, encodings[0], b"")
        )
        for number, frame in enumerate(FRAMES[:4]):
            writer.add_message(channel, number, serialized_image(frame, is_ros1), number)
        writer.finish()
    recording = open_recording(tmp_path / "flight.mcap")
    assert np.array_equal(list(recording), FRAMES[:4])
    assert (recording.length, capsys.readouterr().err) == (4, "")


@pytest.mark.parametrize("kind", [COMPRESSED, FFMPEG_PACKET, COMPRESSED_VIDEO])
@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_video_stream_gives_each_frame_under_its_own_stamp(tmp_path, capsys, drive, kind, codec):
    frames = [drive.frame(600 + 3 * step)[0] for step in range(12)]
    packets = encode_stream(frames, codec, key_period=4)[2:]  # recording began between key frames
    assert [each.pts for each in packets] != sorted(each.pts for each in packets)
    recording = open_recording(write_stream_bag(tmp_path / "flight", packets, kind, codec))
    read = list(recording.read(recording.entries()))
    assert [entry.stamp for entry, _ in read] == [FIRST_STAMP + PERIOD * n for n in range(4, 12)]
    assert [int(entry.name) for entry, _ in read] == [*range(2, 10)]
    for number, (_, (frame, _)) in enumerate(read, 4):
        errors = abs(frame - np.array(frames, int)).mean(axis=(1, 2, 3))
        assert (errors.argmin(), errors.min() < 8) == (number, True)
    assert "left out 2 bad frames" in capsys.readouterr().err
