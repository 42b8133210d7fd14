"""Reading from front to back the bag files whose index is lost. Each raises at the break."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.typesys.msg import normalize_msgtype

Message = tuple[str, int, bytes]  # its type, when it was logged, and its data

_MCAP_MAGIC_BYTES = 8


class McapRecovery:
    def __init__(self, path: Path) -> None:
        self._path, self._reader = path, McapReader(path)
        self._reader.data_start, self._reader.data_end = _MCAP_MAGIC_BYTES, path.stat().st_size

    def topics(self) -> Iterator[tuple[str, str]]:
        with self._opened() as reader, suppress(Exception):
            reader.meta_scan()
        return ((each.topic, each.msgtype) for each in self._reader.connections)

    def messages(self, topic: str) -> Iterator[Message]:
        with self._opened() as reader:
            wanted = [each for each in reader.connections if each.topic == topic]
            for connection, logged, data in reader.messages_scan(wanted):
                yield connection.msgtype, logged, data

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._path.open("rb") as self._reader.bio:
            yield self._reader


class SqliteRecovery(NamedTuple):
    path: Path

    def topics(self) -> Iterator[tuple[str, str]]:
        return self._query("SELECT name, type FROM topics")

    def messages(self, topic: str) -> Iterator[Message]:
        # In the table's own order, since an index may lie past the break.
        return self._query(
            "SELECT type, timestamp, data FROM messages NOT INDEXED"
            " CROSS JOIN topics ON topic_id = topics.id WHERE name = ?",
            topic,
        )

    def _query(self, query: str, *values: str) -> Iterator[Any]:
        address = f"{self.path.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA writable_schema = ON")  # accepts a file that is too short
            yield from database.execute(query, values)


class Ros1Recovery(NamedTuple):
    path: Path

    def topics(self) -> Iterator[tuple[str, str]]:
        return (_connection(*record) for record in self._records() if "topic" in record[0])

    def messages(self, topic: str) -> Iterator[Message]:
        connections = {}
        for header, data in self._records():
            if header.get_uint8("op") == RecordType.CONNECTION:
                connections[header["conn"]] = _connection(header, data)
            elif header.get_uint8("op") == RecordType.MSGDATA:
                name, kind = connections[header["conn"]]
                if name == topic:
                    yield kind, header.get_time("time"), data

    def _records(self) -> Iterator[tuple[Header, bytes]]:
        with self.path.open("rb") as file:
            file.readline(20)  # the version
            yield from _ros1_records(file, self.path.stat().st_size)


def _ros1_records(file: BinaryIO, size: int) -> Iterator[tuple[Header, bytes]]:
    while file.tell() < size:
        header, length = Header.read(file), read_uint32(file)
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, read_bytes(file, length)
        elif (compression := header.get_string("compression")) != "none":
            chunk = decompressors[compression](read_bytes(file, length))
            yield from _ros1_records(BytesIO(chunk), len(chunk))
        # The records of a plain chunk simply follow, so an unfinished one is read too.


def _connection(header: Header, data: bytes) -> tuple[str, str]:
    details = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
    return header.get_string("topic"), normalize_msgtype(details.get_string("type"))
