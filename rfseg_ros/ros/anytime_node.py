"""The anytime node: better and better masks of a frame, until the next one arrives."""

from statistics import fmean
from typing import Any

from rclpy.node import Node

from rfseg_ros.errors import InputError
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.ros.camera_node import CameraNode
from rfseg_ros.ros.diagnostics.health import SUPERSEDED, Health
from rfseg_ros.ros.inputs.camera import Frame
from rfseg_ros.ros.inputs.latest_frame import LatestFrame
from rfseg_ros.ros.outputs.publishers import QUEUE_DEPTH, ImageOutput
from rfseg_ros.ros.outputs.topics import Outputs
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.ros.session import Session
from rfseg_ros.ros.worker import Sleep, Worker
from rfseg_ros.segmentation.anytime import AnytimeSegmenter
from rfseg_ros.settings import AnytimeSettings, DeadlineSettings


class AnytimeSession(Session[AnytimeSegmenter]):
    """The executor's thread only receives. One worker computes and publishes, so in order."""

    prefix, settings_group, segmenter_type = "anytime", AnytimeSettings, AnytimeSegmenter

    def __init__(
        self,
        node: Node,
        decoder: Decoder,
        segmenter: AnytimeSegmenter,
        outputs: Outputs,
        values: Parameters,
        health: Health,
    ) -> None:
        super().__init__(node, decoder, segmenter, outputs, values, health)
        depth = QUEUE_DEPTH * segmenter.model.refinements
        self._refinements = ImageOutput(node, "anytime/refinements/mask", "mono8", "png", depth)
        self._latest = LatestFrame[Frame](lambda: values[DeadlineSettings].deadline_ms)
        self._worker = Worker(node, self._work)

    def take(self, message: Frame) -> None:
        if self._latest.put(message):
            self._health.count_dropped(SUPERSEDED, 1)

    def is_wanted(self) -> bool:
        return super().is_wanted() or self._refinements.is_wanted()

    def busy_for(self) -> float:
        return self._latest.age()

    def close(self) -> None:
        self._worker.stop(self._latest.close)
        self._refinements.close()

    def _work(self, _: Sleep) -> None:
        for message in self._latest:
            self._refine(message)

    def _refine(self, message: Frame) -> None:
        latest, health, stages = self._latest, self._health, 0
        try:
            frame, shape = self._decode(message)
            for best in self._segmenter.refine(frame, latest.should_stop, shape):
                self._refinements.publish(message.header, self._outputs.ignored.unlabel(best.mask))
                stages += 1
        except InputError as error:
            self._drop(error)
            return
        if (waited := latest.age_of_next()) is not None:
            health.note("time to stop max (ms)", waited * 1e3, max)
        self._publish(message, best)
        for summary, summarise in ("min", min), ("mean", fmean), ("max", max):
            health.note(f"stages reached {summary}", stages, summarise)
        health.count_processed(latest.age())


class AnytimeNode(CameraNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("anytime_node", AnytimeSession, **options)
