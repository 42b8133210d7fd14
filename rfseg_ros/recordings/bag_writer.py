"""Writing segmentations to an MCAP bag, as the nodes would publish them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import interfaces, rosbag2

from rfseg_ros.arrays import Array
from rfseg_ros.files import replacing
from rfseg_ros.labels import LabelClass, names_by_id
from rfseg_ros.recordings.message_types import IMAGE, LABEL_INFO, VISION_CLASS, type_store
from rfseg_ros.recordings.recording import SECOND, RecordedFrame

_FOREVER = interfaces.QosTime(2**31 - 1, 2**32 - 1)
# So that `ros2 bag play` gives the class names to late subscribers too.
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _FOREVER,
    _FOREVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _FOREVER,
    False,
)


class BagWriter:
    def __init__(self, writer: rosbag2.Writer) -> None:
        self._writer, self._store = writer, type_store()
        self._connections: dict[str, Any] = {}

    def write_image(self, topic: str, entry: RecordedFrame, image: Array) -> None:
        """A mono8 image, under the frame's header."""
        height, width = image.shape
        fields = self._header(entry), height, width, "mono8", 0, width, image.ravel()
        self._write(topic, IMAGE, entry.logged, *fields)

    def write_classes(
        self, topic: str, entry: RecordedFrame, classes: Sequence[LabelClass], threshold: float
    ) -> None:
        entries = [self._store.types[VISION_CLASS](*each) for each in names_by_id(classes).items()]
        self._write(topic, LABEL_INFO, entry.logged, self._header(entry), entries, threshold)

    def write_serialized(self, topic: str, kind: str, logged: int, data: Any) -> None:
        if topic not in self._connections:
            offers = [_LATCHED] if kind == LABEL_INFO else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store, offered_qos_profiles=offers
            )
        self._writer.write(self._connections[topic], logged, data)

    def _write(self, topic: str, kind: str, logged: int, *fields: Any) -> None:
        data = self._store.serialize_cdr(self._store.types[kind](*fields), kind)
        self.write_serialized(topic, kind, logged, data)

    def _header(self, entry: RecordedFrame) -> Any:
        stamp = self._store.types["builtin_interfaces/msg/Time"](*divmod(entry.stamp, SECOND))
        return self._store.types["std_msgs/msg/Header"](stamp, entry.frame_id)


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    """One compressed .mcap file, which appears only if the block succeeds."""
    with replacing(path) as draft, TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        # Version 8 writes QoS in the form that Humble reads too.
        plugin, folder = rosbag2.StoragePlugin.MCAP, Path(scratch, "bag")
        writer = rosbag2.Writer(folder, version=8, storage_plugin=plugin)
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
        with writer:
            yield BagWriter(writer)
        (folder / "bag.mcap").rename(draft)
