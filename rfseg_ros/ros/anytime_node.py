"""The anytime node: better and better maps of a frame, until the next one arrives."""

import threading
from dataclasses import asdict
from statistics import fmean
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.ros.camera import Frame, decode
from rfseg_ros.ros.camera_node import CameraNode
from rfseg_ros.ros.inbox import Inbox
from rfseg_ros.ros.outputs import QUEUE_DEPTH, ImageOutput
from rfseg_ros.ros.parameters import declare_settings
from rfseg_ros.segmentation.anytime import AnytimeSegmenter
from rfseg_ros.settings import AnytimeSettings, DeadlineSettings


class AnytimeNode(CameraNode):
    """The executor's thread only receives. One worker computes and publishes, so in order."""

    _worker: threading.Thread | None = None  # rclpy also destroys a node that failed to start

    def __init__(self, **options: Any) -> None:
        super().__init__("anytime_node", "anytime", AnytimeSettings, **options)
        self._inbox: Inbox[Frame] = Inbox(declare_settings(self, DeadlineSettings).deadline_ms)
        self._segmenter = AnytimeSegmenter(self._model, **asdict(self._tuning))
        depth = QUEUE_DEPTH * self._model.refinements
        self._refinements = ImageOutput(self, "anytime/refinements/mask", "mono8", "png", depth)
        self._listen(self._segmenter, self._on_frame)
        self._worker_failed = self.create_guard_condition(self._raise_failure)
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def destroy_node(self) -> None:
        if self._worker:
            self._inbox.close()
            self._worker.join()
        super().destroy_node()

    def _on_frame(self, message: Frame) -> None:
        wanted = self._outputs.is_wanted() or self._refinements.is_wanted()
        self._diagnostics.count_received(wanted)
        if wanted:
            self._inbox.put(message)

    def _work(self) -> None:
        try:
            for message in self._inbox:
                self._refine(message)
        except Exception as error:  # a node that only seems alive is worse than a dead one
            self._failure = error
            self._worker_failed.trigger()

    def _raise_failure(self) -> None:
        raise self._failure

    def _refine(self, message: Frame) -> None:
        inbox, diagnostics, stages = self._inbox, self._diagnostics, 0
        try:
            frame = decode(message)
            for best in self._segmenter.refine(frame, inbox.should_stop):
                self._refinements.publish(message.header, best.mask)
                stages += 1
        except InputError as error:
            diagnostics.count_dropped(str(error))
            return
        if (waited := inbox.age_of_next()) is not None:
            diagnostics.note("time to stop max (ms)", waited * 1e3, max)
        self._outputs.publish(message.header, frame, best)
        for summary, summarise in ("min", min), ("mean", fmean), ("max", max):
            diagnostics.note(f"stages reached {summary}", stages, summarise)
        diagnostics.count_processed(inbox.age())
