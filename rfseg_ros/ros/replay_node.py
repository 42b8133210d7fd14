"""Plays a recording as a camera, and can record what the nodes make of it."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image

from rfseg_ros.errors import InputError
from rfseg_ros.files import check_output_file
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.recordings.recording import SECOND, Companion
from rfseg_ros.ros.class_names import LATCHED
from rfseg_ros.ros.inputs.camera import raw_topic
from rfseg_ros.ros.outputs.camera_info import beside, rectify
from rfseg_ros.ros.outputs.image_messages import to_message
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.ros.player import play
from rfseg_ros.ros.worker import Sleep, Worker
from rfseg_ros.settings import NODE_GROUPS, CameraSettings, ReplaySettings

Event = tuple[int, Callable[[], object]]  # when a message was logged, and what publishes it

_QUEUE_DEPTH, _POSE_QUEUE_DEPTH = 10, 100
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
        self._companions = self._create_companion_publishers()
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

    def _create_companion_publishers(self) -> dict[str, Any]:
        """By role, for what the recording has of them."""
        outputs: dict[str, Any] = {
            "camera_info": (CameraInfo, beside(raw_topic(self)), _QUEUE_DEPTH),
            "odom": (Odometry, "odom", _POSE_QUEUE_DEPTH),
        }
        with suppress(ImportError):
            from tf2_msgs.msg import TFMessage

            latched = QoSProfile(depth=_POSE_QUEUE_DEPTH, durability=LATCHED.durability)
            outputs["/tf"] = TFMessage, "/tf", _POSE_QUEUE_DEPTH
            outputs["/tf_static"] = TFMessage, "/tf_static", latched
        roles = self._recording.companion_roles()
        if set(roles) - set(outputs):
            self.get_logger().warning("tf2_msgs is not installed, so the bag's TF is not played")
        return {role: self.create_publisher(*outputs[role]) for role in roles if role in outputs}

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
        self._play_once(sleep)
        while self._settings.loop:
            sleep(1 / self._recording.rate / self._settings.rate)
            self._play_once(sleep)
        sleep(_LAST_MASK_TIMEOUT)
        self.get_logger().info(f"Played {self._frames} frames")

    def _play_once(self, sleep: Sleep) -> None:
        companions: Iterator[Event] = (
            (each.logged, partial(self._publish_companion, each))
            for each in self._recording.companions(self._companions)
        )
        events = heapq.merge(companions, self._images(), key=lambda event: event[0])
        play(self._with_pauses(events), lambda publish: publish(), sleep)

    def _publish_companion(self, companion: Companion) -> None:
        message: Any = companion.data
        # The images go out under another name, which no longer tells that they are rectified.
        if companion.role == "camera_info" and self._recording.is_rectified:
            message = rectify(deserialize_message(message, CameraInfo))
        self._companions[companion.role].publish(message)

    def _images(self) -> Iterator[Event]:
        self._frames = 0
        for entry, (frame, _) in self._recording.read(self._recording.entries()):
            message = to_message(frame, "bgr8")
            message.header.frame_id = entry.frame_id
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(entry.stamp, SECOND)
            self._frames += 1
            yield entry.logged, partial(self._camera.publish, message)

    def _with_pauses(self, events: Iterable[Event]) -> Iterator[tuple[float, Callable[[], object]]]:
        """Each with the seconds to wait before it. Those before the first frame need none."""
        latest = next((entry.logged for entry in self._recording.entries()), 0)
        for logged, publish in events:
            pause, latest = max(logged - latest, 0), max(logged, latest)
            yield pause / SECOND / self._settings.rate, publish
