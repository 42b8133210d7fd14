"""The real-time node: one mask for each camera frame."""

import time
from statistics import fmean
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.grid.continuity import Origin
from rfseg_ros.ros.camera_node import CameraNode
from rfseg_ros.ros.inputs.camera import Frame, encoding_of, stamp_of
from rfseg_ros.ros.session import Session
from rfseg_ros.segmentation.realtime import Segmenter
from rfseg_ros.settings import SegmenterSettings


class RealtimeSession(Session[Segmenter]):
    prefix, settings_group, segmenter_type = "segmentation", SegmenterSettings, Segmenter

    def take(self, message: Frame) -> None:
        start, segmenter = time.perf_counter(), self._segmenter
        origin = Origin(stamp_of(message), (message.header.frame_id, encoding_of(message)))
        try:
            frame, shape = self._decode(message)
            result = segmenter.segment(frame, shape, origin)
        except InputError as error:
            self._drop(error)
            return
        self._publish(message, result)
        self._health.count_processed(time.perf_counter() - start)
        self._health.note("cells propagated (%)", 100 * segmenter.propagated_share, fmean)
        self._health.note("cells classified (%)", 100 * segmenter.classified_share, fmean)


class SegmentationNode(CameraNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("segmentation_node", RealtimeSession, **options)
