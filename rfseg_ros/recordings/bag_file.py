"""One storage file of a bag, whole or not."""

import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader, zstd
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from rfseg_ros.recordings.recovery import McapRecovery, Message, Ros1Recovery, SqliteRecovery

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts like this
_READERS: dict[str, tuple[Any, Any]] = {
    ".mcap": (McapReader, McapRecovery),
    ".db3": (Sqlite3Reader, SqliteRecovery),
    ".bag": (rosbag1.Reader, Ros1Recovery),
}


class BagFile:
    """On damaged input rosbags raises nearly any kind of error, so all count as its fault."""

    def __init__(self, path: Path) -> None:
        self.path, self.fault = path, ""
        suffix = next(each for each in path.suffixes[::-1] if each.lower() in _READERS).lower()
        self.is_ros1 = suffix == ".bag"
        path.open("rb").close()  # a file that may not be read is not damaged
        self._plain = self._unpack(suffix) if path.suffix.lower() == ".zstd" else path
        self._reader, recovery = _READERS[suffix]
        self._recovery = None
        self.topics: list[tuple[str, str, int | None]]
        """Name, type and, if known, the number of messages."""
        try:
            with closing(self._open()) as reader:
                self.topics = [(c.topic, c.msgtype, c.msgcount) for c in reader.connections]
        except Exception as error:
            self.fault = f"it is cut short, damaged or was never closed ({_cause(error)})"
            self._recovery = recovery(self._plain)
            self.topics = []
            with suppress(Exception):
                for name, kind in self._recovery.topics():
                    self.topics.append((name, kind, None))

    def messages(self, topic: str) -> Iterator[Message]:
        """As many as can be read. If that is not all, `fault` says why."""
        try:
            for kind, logged, data in self._read(topic):
                packed = not self.is_ros1 and data[:4] == _ZSTD_MAGIC
                yield kind, logged, zstd.decompress(data) if packed else data
        except Exception as error:
            self.fault = self.fault or f"it is damaged there ({_cause(error)})"

    def _read(self, topic: str) -> Iterator[Message]:
        if self._recovery:
            yield from self._recovery.messages(topic)
            return
        with closing(self._open()) as reader:
            if connections := [each for each in reader.connections if each.topic == topic]:
                for connection, logged, data in reader.messages(connections):
                    yield connection.msgtype, logged, data

    def _open(self) -> Any:
        in_address = self._reader is Sqlite3Reader  # which puts the path in a URI as it is
        reader = self._reader(Path(quote(bytes(self._plain))) if in_address else self._plain)
        reader.open()
        return reader

    def _unpack(self, suffix: str) -> Path:
        """Both formats need to seek, so a file that was compressed whole is unpacked to disk."""
        self._scratch = TemporaryDirectory()
        plain = Path(self._scratch.name, f"unpacked{suffix}")
        with (
            suppress(EOFError, zstd.ZstdError),
            zstd.open(self.path) as packed,
            plain.open("wb") as out,
        ):
            shutil.copyfileobj(packed, out)
        return plain


def _cause(error: Exception) -> str:
    return str(error).rstrip(".")[:120] or type(error).__name__
