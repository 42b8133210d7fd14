"""A private PNG chunk by which we know our own files. An editor drops it, as PNG's rules ask."""

import struct
import zlib
from pathlib import Path

import cv2

from rfseg_ros.arrays import Array
from rfseg_ros.files import replacing

_CHUNK = b"rfSG"  # by the letters' case: optional, private, and unsafe to copy
_PLACE = 33  # after the signature and the header chunk
_LONGEST = 32  # bytes


def write_marked(path: Path, image: Array, mark: bytes) -> None:
    png, body = cv2.imencode(".png", image)[1].tobytes(), _CHUNK + mark
    chunk = struct.pack(">I", len(mark)) + body + struct.pack(">I", zlib.crc32(body))
    with replacing(path) as draft:
        draft.write_bytes(png[:_PLACE] + chunk + png[_PLACE:])


def read_mark(path: Path) -> bytes:
    """Empty for any other file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        chunk = file.read(_PLACE + 8 + _LONGEST)[_PLACE:]
    return chunk[8:][: int.from_bytes(chunk[:4], "big")] if chunk[4:8] == _CHUNK else b""
