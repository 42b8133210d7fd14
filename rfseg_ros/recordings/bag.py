"""The frames of one camera topic in a ROS 1 or ROS 2 bag."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.images.encodings import (
    COMPRESSED_VIDEO,
    FFMPEG_PACKET,
    VIDEO_TRANSPORTS,
    VIDEO_TYPES,
    video_codec,
)
from rfseg_ros.images.reduced import ReducedFrame, Size
from rfseg_ros.recordings import message_types as types
from rfseg_ros.recordings.bag_file import BagFile
from rfseg_ros.recordings.recording import (
    SECOND,
    USUAL_RATE,
    Companion,
    RecordedFrame,
    Recording,
    is_rectified,
)
from rfseg_ros.settings import CameraSettings

_CAMERA_KINDS = types.IMAGE, types.COMPRESSED_IMAGE, *VIDEO_TYPES
_TRANSPORTS = "", "/compressed", *VIDEO_TRANSPORTS
_RATE_SAMPLE = 30  # frames


class Unpacked(NamedTuple):
    kind: str
    logged: int
    content: Any  # None if it is damaged


class Bag(Recording):
    """Reads the storage files themselves: a recorder that crashed has left no metadata.yaml."""

    def __init__(self, path: Path, files: list[Path], topic: str, camera: CameraSettings) -> None:
        super().__init__(path, files, camera)
        self._parts = [BagFile(each) for each in files]
        counts: dict[str, int] = {}
        for name, kind, count, _ in (each for part in self._parts for each in part.topics):
            if kind in _CAMERA_KINDS and count != 0:
                counts[name] = counts.get(name, 0) + (count or 0)
        self._topic = self._choose(topic, sorted(counts))
        self.is_rectified = is_rectified(self._topic)
        self.length = 0 if any(part.fault for part in self._parts) else counts[self._topic]

    def _choose(self, wanted: str, topics: list[str]) -> str:
        if not topics:
            faults = [f"; {part.path.name}: {part.fault}" for part in self._parts if part.fault]
            raise InputError(f"{self.path} holds no images or video{''.join(faults[:1])}")
        cameras = [each for each in topics if "depth" not in each.lower()] or topics
        if not wanted and len(cameras) > 1:
            raise InputError(
                f"{self.path} has several image topics; choose a --topic: {', '.join(topics)}"
            )
        by_name, name = (
            {each.strip("/"): each for each in topics},
            (wanted or cameras[0]).strip("/"),
        )
        for transport in _TRANSPORTS:
            if topic := by_name.get(name + transport):
                return topic
        raise InputError(f"{self.path} has no images on {wanted}, only on {', '.join(topics)}")

    @cached_property
    def rate(self) -> float:  # type: ignore[override]
        times = [each.logged for each in islice(self._messages(), _RATE_SAMPLE)]
        period = float(np.median(np.diff(times))) if len(times) > 1 else 0
        return round(SECOND / period, 2) if SECOND / 1000 <= period <= SECOND * 10 else USUAL_RATE

    def entries(self) -> Iterator[RecordedFrame]:
        messages = self._messages()
        if not (first := next(messages, None)):
            return
        numbered = enumerate(chain([first], messages))
        pairs = ((self._entry(f"{number:06}", each), each.content) for number, each in numbered)
        if codec := self._video_codec(first):
            from rfseg_ros.recordings.video_stream import decode_stream  # needs an extra

            yield from decode_stream(pairs, codec, self._decoder)
        else:
            yield from (entry for entry, _ in pairs)

    def companion_roles(self) -> list[str]:
        return list(self._companion_topics)

    def companions(self, roles: Collection[str]) -> Iterator[Companion]:
        by_topic = {topic: role for role, topic in self._companion_topics.items() if role in roles}
        for part in self._parts if by_topic else ():
            for topic, kind, logged, data in part.messages(by_topic):
                with suppress(Exception):  # rosbags raises several kinds for a damaged one
                    if part.is_ros1:
                        data = bytes(types.type_store().ros1_to_cdr(data, kind))
                    yield Companion(by_topic[topic], logged, data)

    def camera_info(self) -> Any:
        first = next(self.companions(["camera_info"]), None)
        return first and types.unpack(first.data, types.CAMERA_INFO, is_ros1=False)

    @cached_property
    def _companion_topics(self) -> dict[str, str]:
        """By role: the camera's own CameraInfo, and the odometry with the plainest name."""
        kinds = {t.name: t.kind for part in self._parts for t in part.topics if t.length != 0}

        def named(kind: str, ending: str = "") -> list[str]:
            found = (name for name in kinds if kinds[name] == kind and f"/{name}".endswith(ending))
            return sorted(found, key=lambda name: (not name.endswith("odom"), len(name), name))

        image = re.sub(
            f"({'|'.join(_TRANSPORTS)}|/data)$", "", self._topic
        )  # the last is RealSense's
        camera = image.rpartition("/")[0]
        choices = {
            "camera_info": named(types.CAMERA_INFO, f"{camera}/camera_info")
            or named(types.CAMERA_INFO, f"{camera}/info/camera_info"),
            "odom": named(types.ODOMETRY),
            "/tf": named(types.TRANSFORMS, "/tf"),
            "/tf_static": named(types.TRANSFORMS, "/tf_static"),
        }
        return {role: names[0] for role, names in choices.items() if names}

    def _messages(self) -> Iterator[Unpacked]:
        frames = 0
        for part in self._parts:
            for _, kind, logged, data in part.messages([self._topic]):
                yield Unpacked(kind, logged, types.unpack(data, kind, part.is_ros1))
                frames += 1
            if part.fault:
                self._warn(f"{part.path} breaks off after {frames} frames of the bag: {part.fault}")

    def _entry(self, name: str, message: Unpacked) -> RecordedFrame:
        kind, logged, content = message
        if content is None:
            return RecordedFrame(name, _refuse, logged, logged)
        if kind == COMPRESSED_VIDEO:
            time, frame_id = content.timestamp, content.frame_id
        else:
            time, frame_id = content.header.stamp, content.header.frame_id
        decode = partial(self._decoder.message, content)
        return RecordedFrame(name, decode, time.sec * SECOND + time.nanosec, logged, frame_id)

    def _video_codec(self, first: Unpacked) -> str:
        if first.kind == types.IMAGE:
            return ""
        field = "encoding" if first.kind == FFMPEG_PACKET else "format"
        name = getattr(first.content, field, "")
        if first.kind in VIDEO_TYPES and not video_codec(name):
            raise InputError(f"{self._topic} is a video stream in the unknown codec {name[:40]!r}")
        return video_codec(name)


def _refuse(_: Size | None) -> ReducedFrame:
    raise InputError("its message is damaged")
