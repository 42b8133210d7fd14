"""Publishes a recording as a camera would.

Each frame carries its number as `frame_id`. Lines on standard output tell the trial how far it is.
"""

import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

from rfseg_ros.media.recording import open_recording
from rfseg_ros.ros.trial.records import Records
from rfseg_ros.ros.worker import WorkingNode

_GRACE = 0.5  # seconds for the last mask to arrive
_UNTIL_STOPPED = 1e6


class Player(WorkingNode):
    def __init__(
        self, source: str, topic: str, bits: str, rate: str, count: str, loop: str, folder: str
    ) -> None:
        super().__init__("player")
        self._publisher, self._bridge = self.create_publisher(Image, "image", 5), CvBridge()
        self._recording = open_recording(Path(source), topic, int(bits))
        self.start_work(
            lambda: self._play(float(rate), int(count), int(loop), Records(Path(folder)))
        )

    def _play(self, rate: float, count: int, loop: int, records: Records) -> None:
        messages = (self._bridge.cv2_to_imgmsg(frame, "bgr8") for frame in self._recording)
        stream = cycle(list(islice(messages, loop))) if loop else messages
        print("started", flush=True)
        # Discovery takes its time, so probe until the subscriber has heard every node.
        while not records.all_connected.exists():
            self._publisher.publish(
                self._bridge.cv2_to_imgmsg(np.zeros((8, 8, 3), np.uint8), "bgr8")
            )
            self.sleep(0.02)
        print("connected", flush=True)
        start = time.monotonic() + 0.1

        def wait_until(frames: float) -> None:
            self.sleep(start + frames / rate - time.monotonic())

        for number, message in enumerate(islice(stream, count)):
            message.header.frame_id = str(number)
            wait_until(number)
            message.header.stamp = self.get_clock().now().to_msg()
            self._publisher.publish(message)
            wait_until(number + 0.3)  # leave the cores to the nodes before decoding the next frame
        self.sleep(_GRACE)
        print("finished", flush=True)
        self.sleep(_UNTIL_STOPPED)
