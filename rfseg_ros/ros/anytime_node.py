"""The anytime node: better and better maps of a frame, until the next one arrives."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.ros.camera import Frame
from rfseg_ros.ros.camera_node import CameraNode
from rfseg_ros.ros.health import OVERTAKEN
from rfseg_ros.ros.inbox import Inbox
from rfseg_ros.ros.publishers import QUEUE_DEPTH, ImageOutput
from rfseg_ros.segmentation.anytime import AnytimeSegmenter
from rfseg_ros.settings import AnytimeSettings, DeadlineSettings


class AnytimeNode(CameraNode):
    """The executor's thread only receives. One worker computes and publishes, so in order."""

    def __init__(self, **options: Any) -> None:
        super().__init__("anytime_node", "anytime", AnytimeSettings, **options)
        self._inbox: Inbox[Frame] = Inbox(0)
        self._health.busy_for = self._inbox.age
        self._segmenter = AnytimeSegmenter(self._model, **asdict(self._values[AnytimeSettings]))
        depth = QUEUE_DEPTH * self._model.refinements
        self._refinements = ImageOutput(self, "anytime/refinements/mask", "mono8", "png", depth)
        self._listen(self._segmenter)
        self.start_work(self._work, self._inbox.close)

    def _retune(self) -> None:
        self._segmenter.settings = self._values[AnytimeSettings]
        super()._retune()
        self._inbox.deadline_ms = self._values[DeadlineSettings].deadline_ms

    def _is_wanted(self) -> bool:
        return super()._is_wanted() or self._refinements.is_wanted()

    def _take(self, message: Frame) -> None:
        if self._inbox.put(message):
            self._health.count_dropped(OVERTAKEN, 1)

    def _work(self) -> None:
        for message in self._inbox:
            self._refine(message)

    def _refine(self, message: Frame) -> None:
        inbox, health, stages = self._inbox, self._health, 0
        try:
            frame, shape = self._glance(message)
            for best in self._segmenter.refine(frame, inbox.should_stop, shape):
                self._refinements.publish(message.header, self._ignored.unlabel(best.mask))
                stages += 1
        except InputError as error:
            self._diagnostics.drop(error)
            return
        if (waited := inbox.age_of_next()) is not None:
            health.note("time to stop max (ms)", waited * 1e3, max)
        self._publish(message, best)
        for summary, summarise in ("min", min), ("mean", fmean), ("max", max):
            health.note(f"stages reached {summary}", stages, summarise)
        health.count_processed(inbox.age())
