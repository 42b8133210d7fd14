"""Opening a recording of any kind."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from rfseg_ros.errors import InputError
from rfseg_ros.images.files import in_natural_order, is_image, list_images, read_image
from rfseg_ros.images.reduced import ReducedFrame, Size, decode_reduced
from rfseg_ros.recordings.recording import RecordedFrame, Recording
from rfseg_ros.recordings.video import Video
from rfseg_ros.settings import CameraSettings

_METADATA = "metadata.yaml"
_BAG_SUFFIXES = ".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active"


def open_recording(
    path: Path, topic: str = "", bit_depth: int = CameraSettings.bit_depth
) -> Recording:
    """A bag, a video, an image or a folder of images. The keywords are for bags."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    files = in_natural_order(path.iterdir()) if path.is_dir() else [path]
    if path.name == _METADATA:
        raise InputError(f"{path} only describes a bag; give its folder")
    if parts := [each for each in files if _is_bag(each)]:
        if any(map(is_image, files)) and not (path / _METADATA).exists():
            raise InputError(f"{path} holds both images and {parts[0].name}; name that, or move it")
        from rfseg_ros.recordings.bag import Bag  # needs an extra

        return Bag(path, parts, topic, bit_depth)
    if topic:
        raise InputError(f"{path} is not a bag, so it has no topic {topic}")
    CameraSettings(bit_depth).refuse_changed(["bit_depth"], f"to {path}, which is not a bag")
    if not any(map(is_image, files)) and (inner := [e for e in files if (e / _METADATA).exists()]):
        raise InputError(f"{path} holds no images; name a bag in it, such as {inner[0]}")
    if path.is_dir() or is_image(path):
        return Photographs(path, list_images(path) if path.is_dir() else [path])
    return Video(path)


def _is_bag(path: Path) -> bool:
    return path.name.lower().endswith(_BAG_SUFFIXES) and path.name[0] != "." and path.is_file()


class Photographs(Recording):
    is_sequence = False

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path, files)
        self.length = len(files)

    def entries(self) -> Iterator[RecordedFrame]:
        for number, path in enumerate(self.files):
            stamp = self._stamp(number)
            yield RecordedFrame(
                path.stem,
                partial(read_image, path),
                stamp,
                stamp,
                shortcut=partial(_decode_reduced, path),
            )


def _decode_reduced(path: Path, least: Size) -> ReducedFrame:
    return decode_reduced(path.read_bytes(), cv2.IMREAD_COLOR, path, least)
