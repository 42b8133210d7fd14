"""Opening a recording of any kind."""

from pathlib import Path

from rfseg_ros.errors import InputError
from rfseg_ros.images.files import in_natural_order, is_image, list_images
from rfseg_ros.recordings.photographs import Photographs
from rfseg_ros.recordings.recording import Recording
from rfseg_ros.settings import CameraSettings

_METADATA = "metadata.yaml"
_BAG_SUFFIXES = ".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active"


def open_recording(path: Path, topic: str = "", camera: CameraSettings | None = None) -> Recording:
    """A bag, a video, an image or a folder of images."""
    camera = camera or CameraSettings()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    files = in_natural_order(path.iterdir()) if path.is_dir() else [path]
    if path.name == _METADATA:
        raise InputError(f"{path} only describes a bag; give its folder")
    if parts := [each for each in files if _is_bag(each)]:
        if any(map(is_image, files)) and not (path / _METADATA).exists():
            raise InputError(f"{path} holds both images and {parts[0].name}; name that, or move it")
        # Bags and videos each need an extra.
        from rfseg_ros.recordings.bag import Bag
        from rfseg_ros.recordings.bag_folder import choose_parts

        return Bag(path, choose_parts(parts, path / _METADATA), topic, camera)
    if topic:
        raise InputError(f"{path} is not a bag, so it has no topic {topic}")
    if not any(map(is_image, files)) and (inner := [e for e in files if (e / _METADATA).exists()]):
        raise InputError(f"{path} holds no images; name a bag in it, such as {inner[0]}")
    if not any(map(is_image, files)) and (images := path / "images").is_dir():
        raise InputError(f"{path} is a dataset, not a recording; name a folder such as {images}")
    if path.is_dir() or is_image(path):
        return Photographs(path, list_images(path) if path.is_dir() else [path], camera)
    from rfseg_ros.recordings.video import Video

    return Video(path, camera)


def _is_bag(path: Path) -> bool:
    return path.name.lower().endswith(_BAG_SUFFIXES) and path.name[0] != "." and path.is_file()
