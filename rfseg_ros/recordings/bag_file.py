"""One storage file of a bag, whole or not."""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader, zstd
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from rfseg_ros.recordings.scans import McapScan, Message, Ros1Scan, SqliteScan, Topic

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts like this
_READERS: dict[str, tuple[Any, Any]] = {
    ".mcap": (McapReader, McapScan),
    ".db3": (Sqlite3Reader, SqliteScan),
    ".bag": (rosbag1.Reader, Ros1Scan),
}


class BagFile:
    """On damaged input rosbags raises nearly any kind of error, so all count as its fault."""

    def __init__(self, path: Path) -> None:
        self.path, self.fault = path, ""
        suffix = next(each for each in path.suffixes[::-1] if each.lower() in _READERS).lower()
        path.open("rb").close()  # a file that may not be read is not damaged
        self._plain = self._unpack(suffix) if path.suffix.lower() == ".zstd" else path
        self._reader, self._scan = _READERS[suffix][0], None
        self.topics: list[Topic] = []
        try:
            self.topics = self._indexed_topics(is_ros1=suffix == ".bag")
        except Exception as error:
            self._scan = _READERS[suffix][1](self._plain)
            cause = None if suffix == ".mcap" else error  # whose index is optional
            try:
                for topic in self._scan.topics():
                    self.topics.append(topic)
            except Exception as error_in_scan:
                cause = cause or error_in_scan
            if cause:
                self.fault = f"it is cut short, damaged or was never closed ({_cause(cause)})"
        self.is_ros1 = any(each.is_ros1 for each in self.topics)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """As many as can be read. If that is not all, `fault` says why."""
        try:
            for message in self._read(topics):
                is_packed = not self.is_ros1 and message.data[:4] == _ZSTD_MAGIC
                yield message._replace(data=zstd.decompress(message.data)) if is_packed else message
        except Exception as error:
            self.fault = self.fault or f"it is damaged there ({_cause(error)})"

    def _indexed_topics(self, is_ros1: bool) -> list[Topic]:
        with closing(self._open()) as reader:
            # rosbags would find no message in such chunks.
            if self._reader is McapReader and not all(each.channel_count for each in reader.chunks):
                raise LookupError("its chunks have no message indexes")
            return [Topic(c.topic, c.msgtype, c.msgcount, is_ros1) for c in reader.connections]

    def _read(self, topics: Collection[str]) -> Iterator[Message]:
        if self._scan:
            yield from self._scan.messages(topics)
            return
        with closing(self._open()) as reader:
            if connections := [each for each in reader.connections if each.topic in topics]:
                # Without chunks, `messages` would refuse a log time that goes back.
                is_plain = self._reader is McapReader and not reader.chunks
                read = reader.messages_scan if is_plain else reader.messages
                for connection, logged, data in read(connections):
                    yield Message(connection.topic, connection.msgtype, logged, data)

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
            out.writelines(iter(packed.read1, b""))  # a full read would lose the last part
        return plain


def _cause(error: Exception) -> str:
    return str(error).rstrip(".")[:120] or type(error).__name__
