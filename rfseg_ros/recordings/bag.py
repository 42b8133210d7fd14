"""The frames of one camera topic in a ROS 1 or ROS 2 bag."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.images.encodings import decode_compressed, decode_raw, reduce_compressed, reduce_raw
from rfseg_ros.recordings.bag_file import BagFile
from rfseg_ros.recordings.recording import SECOND, USUAL_RATE, RecordedFrame, Recording

_DECODERS: dict[str, Any] = {
    "sensor_msgs/msg/Image": (decode_raw, reduce_raw),
    "sensor_msgs/msg/CompressedImage": (decode_compressed, reduce_compressed),
}
_RATE_SAMPLE = 30  # frames


class Bag(Recording):
    """Reads the storage files themselves: a recorder that crashed has left no metadata.yaml."""

    def __init__(self, path: Path, files: list[Path], topic: str, bit_depth: int) -> None:
        super().__init__(path, files)
        self._parts, self._bit_depth = [BagFile(each) for each in files], bit_depth
        counts: dict[str, int] = {}
        for name, kind, count in (each for part in self._parts for each in part.topics):
            if kind in _DECODERS and count != 0:
                counts[name] = counts.get(name, 0) + (count or 0)
        self._topic = self._choose(topic, sorted(counts))
        self.length = 0 if any(part.fault for part in self._parts) else counts[self._topic]

    def _choose(self, wanted: str, topics: list[str]) -> str:
        if not topics:
            faults = [f"; {part.path.name}: {part.fault}" for part in self._parts if part.fault]
            raise InputError(f"{self.path} holds no Image or CompressedImage{''.join(faults[:1])}")
        if not wanted and len(topics) > 1:
            raise InputError(
                f"{self.path} has several image topics; choose a --topic: {', '.join(topics)}"
            )
        by_name = {each.strip("/"): each for each in topics}
        name = (wanted or topics[0]).strip("/")
        if not (topic := by_name.get(name) or by_name.get(f"{name}/compressed")):
            raise InputError(f"{self.path} has no images on {wanted}, only on {', '.join(topics)}")
        return topic

    @cached_property
    def rate(self) -> float:  # type: ignore[override]
        times = [entry.logged for entry in islice(self.entries(), _RATE_SAMPLE)]
        period = float(np.median(np.diff(times))) if len(times) > 1 else 0
        return round(SECOND / period, 2) if SECOND / 1000 <= period <= SECOND * 10 else USUAL_RATE

    def entries(self) -> Iterator[RecordedFrame]:
        number = 0
        for part in self._parts:
            store = get_typestore(Stores.ROS1_NOETIC if part.is_ros1 else Stores.ROS2_HUMBLE)
            unpack = store.deserialize_ros1 if part.is_ros1 else store.deserialize_cdr
            for kind, logged, data in part.messages(self._topic):
                yield self._entry(f"{number:06}", partial(unpack, data, kind), kind, logged)
                number += 1
            if part.fault:
                self._warn(f"{part.path} breaks off after {number} frames of the bag: {part.fault}")

    def _entry(self, name: str, unpack: Any, kind: str, logged: int) -> RecordedFrame:
        def refuse() -> Array:
            raise InputError("its message is damaged")

        try:
            message = unpack()
            stamp = message.header.stamp.sec * SECOND + message.header.stamp.nanosec
            decode, decode_reduced = (
                partial(each, message, self._bit_depth) for each in _DECODERS[kind]
            )
        except Exception:  # rosbags raises several kinds
            return RecordedFrame(name, refuse, logged, logged)
        return RecordedFrame(name, decode, stamp, logged, message.header.frame_id, decode_reduced)
