"""Reading from front to back the bag files that have no index. Each raises at the break."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype


class Topic(NamedTuple):
    name: str
    kind: str
    length: int | None = None  # in messages, if known
    is_ros1: bool = False


class Message(NamedTuple):
    topic: str
    kind: str
    logged: int
    data: bytes


class McapScan:
    """Also for whole files that rosbags refuses: those of ROS 1, and those without indexes."""

    def __init__(self, path: Path) -> None:
        from mcap.stream_reader import StreamReader  # not every bag needs it

        self._path, self._reader = path, StreamReader

    def topics(self) -> Iterator[Topic]:
        counts: Counter[Topic] = Counter()
        try:
            counts.update(topic for topic, _ in self._scan())
        finally:
            yield from (topic._replace(length=count) for topic, count in counts.items())

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        for topic, record in self._scan():
            if topic.name in topics:
                yield Message(topic.name, topic.kind, record.log_time, record.data)

    def _scan(self) -> Iterator[tuple[Topic, Any]]:
        kinds, topics = {0: ""}, {}
        with self._path.open("rb") as file:
            record: Any
            for record in self._reader(file, validate_crcs=True).records:
                match type(record).__name__:
                    case "Schema":
                        kinds[record.id] = normalize_msgtype(record.name)
                    case "Channel":
                        is_ros1 = record.message_encoding == "ros1"
                        topics[record.id] = Topic(
                            record.topic, kinds[record.schema_id], None, is_ros1
                        )
                    case "Message":
                        yield topics[record.channel_id], record


class SqliteScan(NamedTuple):
    path: Path

    def topics(self) -> Iterator[Topic]:
        return (Topic(*row) for row in self._query("SELECT name, type FROM topics"))

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        # In the table's own order, since an index may lie past the break.
        rows = self._query(
            "SELECT name, type, timestamp, data FROM messages NOT INDEXED"
            f" CROSS JOIN topics ON topic_id = topics.id"
            f" WHERE name IN ({','.join('?' * len(topics))})",
            *topics,
        )
        return map(Message._make, rows)

    def _query(self, query: str, *values: str) -> Iterator[Any]:
        address = f"{self.path.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA writable_schema = ON")  # accepts a file that is too short
            yield from database.execute(query, values)


class Ros1Scan(NamedTuple):
    path: Path

    def topics(self) -> Iterator[Topic]:
        records = (record for record in self._records() if "topic" in record[0])
        return (Topic(*_connection(*record), is_ros1=True) for record in records)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        connections = {}
        for header, data in self._records():
            if header.get_uint8("op") == RecordType.CONNECTION:
                connections[header["conn"]] = _connection(header, data)
            elif header.get_uint8("op") == RecordType.MSGDATA:
                name, kind = connections[header["conn"]]
                if name in topics:
                    yield Message(name, kind, header.get_time("time"), data)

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
