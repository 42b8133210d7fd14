"""Which files of a folder make up a bag."""

from pathlib import Path, PureWindowsPath

from ruamel.yaml import YAML  # which rosbags depends on
from ruamel.yaml.error import YAMLError

from rfseg_ros.errors import InputError, warn


def choose_parts(found: list[Path], metadata: Path) -> list[Path]:
    """Those that the metadata lists, in its order. A recorder that crashed has left none."""
    # `ros2 bag play` leaves an unpacked copy beside each compressed file, maybe an unfinished one.
    by_name = {_unpacked(path.name): path for path in sorted(found)}
    if not (listed := [_unpacked(PureWindowsPath(each).name) for each in _listed(metadata)]):
        return [path for path in found if path in by_name.values()]
    if missing := [name for name in listed if name not in by_name]:
        raise InputError(
            f"{missing[0]} is missing from the bag {metadata.parent}; to read the rest, name one"
            f" of its files or remove {metadata.name}"
        )
    if others := sorted(by_name.keys() - set(listed)):
        warn(f"left out {by_name[others[0]]}, as {metadata.name} does not list it")
    return [by_name[name] for name in dict.fromkeys(listed)]


def _unpacked(name: str) -> str:
    return name.removesuffix(".zstd")


def _listed(metadata: Path) -> list[str]:
    if not metadata.is_file() or not metadata.stat().st_size:
        return []
    try:
        content = YAML(typ="safe").load(metadata)
        return list(map(str, content["rosbag2_bagfile_information"]["relative_file_paths"]))
    except (KeyError, TypeError, YAMLError):
        warn(f"{metadata} is damaged, so all bag files beside it are read")
        return []
