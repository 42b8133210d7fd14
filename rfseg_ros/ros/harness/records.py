"""What the harness's subscriber has heard, in a folder that the other processes read."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from rfseg_ros.arrays import Array
from rfseg_ros.images.files import read_image, write_image

MASK, BEST, REFINEMENTS = "segmentation/mask", "anytime/mask", "anytime/refinements/mask"
_KEPT_EVERY = 10  # frames, for refinements: saving all would hold the subscriber up


class Arrival(NamedTuple):
    frame: int
    ordinal: int  # among the topic's masks of this frame, from 1
    time: float  # seconds
    latency: float  # seconds since just before the frame was published


def _is_kept(topic: str, arrival: Arrival) -> bool:
    return topic != REFINEMENTS or arrival.frame % _KEPT_EVERY == 0


class Records:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.all_connected = folder / "connected"

    def add(self, topic: str, arrival: Arrival, mask: Array | None) -> None:
        if mask is not None and _is_kept(topic, arrival):
            write_image(self._path(topic, f"{arrival.frame}-{arrival.ordinal}.png"), mask)
        self._append(topic, arrival)

    def add_diagnostics(self, values: dict[str, str]) -> None:
        self._append("diagnostics", values)

    def diagnostics(self) -> list[dict[str, str]]:
        return self._read("diagnostics")

    def arrivals(self, topic: str) -> list[Arrival]:
        return [Arrival(*entry) for entry in self._read(topic)]

    def mask(self, topic: str, frame: int, ordinal: int = 1) -> Array:
        return read_image(self._path(topic, f"{frame}-{ordinal}.png"), cv2.IMREAD_UNCHANGED)

    def with_masks(self, frames: Iterable[Array], topic: str) -> Iterator[tuple[Array, Array]]:
        """Pair each frame that was answered on the topic with its mask."""
        answered = {arrival.frame for arrival in self.arrivals(topic)}
        for number, frame in zip(range(max(answered) + 1), frames, strict=False):
            if number in answered:
                yield frame, self.mask(topic, number)

    def best_kept_frame(self) -> tuple[int, list[tuple[str, Arrival]]]:
        """The last of the frames with the most masks kept: its real-time mask, then refinements."""
        kept = defaultdict(list)
        for topic in MASK, REFINEMENTS:
            for arrival in self.arrivals(topic):
                if _is_kept(topic, arrival):
                    kept[arrival.frame].append((topic, arrival))
        return max(kept.items(), key=lambda pair: (len(pair[1]), pair[0]))

    def _append(self, topic: str, entry: object) -> None:
        with self._path(topic, "log").open("a") as log:
            print(json.dumps(entry), file=log)

    def _read(self, topic: str) -> list[Any]:
        log = self._path(topic, "log")
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []

    def _path(self, topic: str, name: str) -> Path:
        return self._folder / f"{topic.replace('/', '_')}.{name}"
