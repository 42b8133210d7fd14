"""Plays a recording as a camera, and can record what the nodes make of it."""

import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from cv_bridge import CvBridge
from sensor_msgs.msg import Image

from rfseg_ros.errors import InputError
from rfseg_ros.files import check_output_file
from rfseg_ros.media.recording import open_recording
from rfseg_ros.media.shots import SECOND
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.ros.publishers import LATCHED
from rfseg_ros.ros.worker import WorkingNode
from rfseg_ros.settings import NODE_GROUPS, CameraSettings, ReplaySettings

_QUEUE_DEPTH = 10
_POLL, _SETTLE, _GRACE = 0.1, 1.0, 1.0  # seconds: for the nodes to connect, and for the last mask


class ReplayNode(WorkingNode):
    _output: ExitStack | None = None

    def __init__(self, **options: Any) -> None:
        super().__init__("replay_node", **options)
        parameters = Parameters(self, *NODE_GROUPS["replay_node"])
        self._settings = settings = parameters[ReplaySettings]
        if not settings.input:
            raise InputError("the parameter input must name a bag, a video or a folder of images")
        path, bit_depth = Path(settings.input).expanduser(), parameters[CameraSettings].bit_depth
        self._recording = open_recording(path, settings.topic, bit_depth)
        self._camera = self.create_publisher(Image, "image", _QUEUE_DEPTH)
        if settings.record:
            self._record(Path(settings.record).expanduser())
        parameters.check_for_unused()
        self.start_work(self._play)

    def destroy_node(self) -> None:
        super().destroy_node()
        if self._output:
            self._output.close()

    def _record(self, path: Path) -> None:
        from rfseg_ros.media.bag_writer import IMAGE, LABEL_INFO, writing_bag  # needs an extra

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

    def _play(self) -> None:
        while self._camera.get_subscription_count() < self._settings.subscribers:
            self.sleep(_POLL)
        self.sleep(_SETTLE)
        self.get_logger().info(f"Playing {self._recording.path}")
        while (count := self._play_once()) and self._settings.loop:
            self.sleep(1 / self._recording.rate / self._settings.rate)
        self.sleep(_GRACE)
        self.get_logger().info(f"Played {count} frames")

    def _play_once(self) -> int:
        bridge, count, due, previous = CvBridge(), 0, 0.0, 0
        for shot, frame in self._recording.decoded(self._recording.shots()):
            message = bridge.cv2_to_imgmsg(frame, "bgr8")
            message.header.frame_id = shot.frame_id
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(shot.stamp, SECOND)
            pause = max(shot.logged - previous, 0) / SECOND / self._settings.rate if count else 0
            # After a stall, go on from now: a burst would only be dropped.
            due, previous = max(due + pause, time.monotonic()), shot.logged
            self.sleep(due - time.monotonic())
            self._camera.publish(message)
            count += 1
        return count
