"""Plays a recording as a camera, and can record what the nodes make of it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from cv_bridge import CvBridge
from rclpy.node import Node
from sensor_msgs.msg import Image

from rfseg_ros.errors import InputError
from rfseg_ros.files import check_output_file
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.recordings.recording import SECOND
from rfseg_ros.ros.class_names import LATCHED
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.ros.player import play
from rfseg_ros.ros.worker import Sleep, Worker
from rfseg_ros.settings import NODE_GROUPS, CameraSettings, ReplaySettings

_QUEUE_DEPTH = 10
_POLL, _SETTLE, _LAST_MASK_TIMEOUT = 0.1, 1.0, 1.0  # seconds


class ReplayNode(Node):
    _worker: Worker | None = None  # rclpy also destroys a node that failed to start
    _output: ExitStack | None = None

    def __init__(self, **options: Any) -> None:
        super().__init__("replay_node", **options)
        parameters = Parameters(self, NODE_GROUPS["replay_node"])
        self._settings = settings = parameters[ReplaySettings]
        if not settings.input:
            raise InputError("the parameter input must name a bag, a video or a folder of images")
        path = Path(settings.input).expanduser()
        self._recording = open_recording(path, settings.topic, parameters[CameraSettings])
        self._camera = self.create_publisher(Image, "image", _QUEUE_DEPTH)
        if settings.record:
            self._record(Path(settings.record).expanduser())
        parameters.check_for_unused()
        self._worker = Worker(self, self._play)

    def destroy_node(self) -> None:
        if self._worker:
            self._worker.stop()
        super().destroy_node()
        if self._output:
            self._output.close()

    def _record(self, path: Path) -> None:
        from rfseg_ros.recordings.bag_writer import writing_bag  # needs an extra
        from rfseg_ros.recordings.message_types import IMAGE, LABEL_INFO

        def write(topic: str, kind: str, data: bytes) -> None:
            bag.write_serialized(topic, kind, time.time_ns(), data)

        check_output_file(path, [".mcap"])
        self._recording.check_outputs(path)
        if path.exists():
            raise InputError(f"{path} exists; record to another file")
        kinds: dict[str, Any] = dict.fromkeys(["mask", "confidence"], (Image, IMAGE, _QUEUE_DEPTH))
        with suppress(ImportError):
            from vision_msgs.msg import LabelInfo

            kinds["label_info"] = LabelInfo, LABEL_INFO, LATCHED
        self._output = ExitStack()
        bag = self._output.enter_context(writing_bag(path))
        for prefix in "segmentation", "anytime":
            for name, (message, kind, qos) in kinds.items():
                topic = self.resolve_topic_name(f"{prefix}/{name}")
                self.create_subscription(message, topic, partial(write, topic, kind), qos, raw=True)

    def _play(self, sleep: Sleep) -> None:
        while self._camera.get_subscription_count() < self._settings.subscribers:
            sleep(_POLL)
        sleep(_SETTLE)
        self.get_logger().info(f"Playing {self._recording.path}")
        while (
            count := play(self._messages(), self._camera.publish, sleep)
        ) and self._settings.loop:
            sleep(1 / self._recording.rate / self._settings.rate)
        sleep(_LAST_MASK_TIMEOUT)
        self.get_logger().info(f"Played {count} frames")

    def _messages(self) -> Iterator[tuple[float, Image]]:
        """Each with the seconds to wait before it."""
        bridge, previous = CvBridge(), None
        for entry, (frame, _) in self._recording.read(self._recording.entries()):
            message = bridge.cv2_to_imgmsg(frame, "bgr8")
            message.header.frame_id = entry.frame_id
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(entry.stamp, SECOND)
            pause = 0 if previous is None else max(entry.logged - previous, 0)
            previous = entry.logged
            yield pause / SECOND / self._settings.rate, message
