"""Publishes a recording at a fixed rate, with each frame's number as its `frame_id`.

Lines on standard output tell the runner how far it is.
"""

from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.ros.harness.records import Records
from rfseg_ros.ros.outputs.image_messages import to_message
from rfseg_ros.ros.player import play
from rfseg_ros.ros.worker import Sleep, Worker
from rfseg_ros.settings import CameraSettings

_LAST_MASK_TIMEOUT = 0.5  # seconds
_UNTIL_STOPPED = 1e6


class CameraStandIn(Node):
    def __init__(
        self,
        source: str,
        topic: str,
        bits: str,
        encoding: str,
        rate: str,
        count: str,
        loop: str,
        folder: str,
    ) -> None:
        super().__init__("camera")
        self._publisher = self.create_publisher(Image, "image", 5)
        self._recording = open_recording(Path(source), topic, CameraSettings(int(bits), encoding))
        work = partial(self._stream, 1 / float(rate), int(count), int(loop), Records(Path(folder)))
        self._worker = Worker(self, work)

    def destroy_node(self) -> None:
        self._worker.stop()
        super().destroy_node()

    def _stream(self, period: float, count: int, loop: int, records: Records, sleep: Sleep) -> None:
        def send(numbered: tuple[int, Image]) -> None:
            number, message = numbered
            message.header.frame_id = str(number)
            message.header.stamp = self.get_clock().now().to_msg()
            self._publisher.publish(message)
            sleep(0.3 * period)  # leave the cores to the nodes before decoding the next frame

        messages = (to_message(frame, "bgr8") for frame in self._recording)
        stream = cycle(list(islice(messages, loop))) if loop else messages
        print("started", flush=True)
        # Discovery takes its time, so send tiny frames until the subscriber has heard every node.
        tiny = to_message(np.zeros((8, 8, 3), np.uint8), "bgr8")
        while not records.all_connected.exists():
            self._publisher.publish(tiny)
            sleep(0.02)
        print("connected", flush=True)
        sleep(0.1)
        play(((period, each) for each in enumerate(islice(stream, count))), send, sleep)
        sleep(_LAST_MASK_TIMEOUT)
        print("finished", flush=True)
        sleep(_UNTIL_STOPPED)
