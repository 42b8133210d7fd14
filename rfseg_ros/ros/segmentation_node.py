"""The real-time node: one mask for each camera frame."""

import time
from dataclasses import asdict
from statistics import fmean
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.media.shots import follows
from rfseg_ros.ros.camera import Frame, stamp_of
from rfseg_ros.ros.camera_node import CameraNode
from rfseg_ros.segmentation.segmenter import Segmenter
from rfseg_ros.settings import SegmenterSettings


class SegmentationNode(CameraNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("segmentation_node", "segmentation", SegmenterSettings, **options)
        self._segmenter = Segmenter(self._model, **asdict(self._values[SegmenterSettings]))
        self._last_stamp, self._last_source = 0, ("", "")
        self._listen(self._segmenter)

    def _retune(self) -> None:
        self._segmenter.settings = self._values[SegmenterSettings]
        super()._retune()
        self._segmenter.reset()

    def _take(self, message: Frame) -> None:
        start, header, segmenter = time.perf_counter(), message.header, self._segmenter
        stamp = stamp_of(message)
        source = (
            header.frame_id,
            getattr(message, "encoding", None) or getattr(message, "format", ""),
        )
        if not follows(self._last_stamp, stamp) or source != self._last_source:
            segmenter.reset()
        self._last_stamp, self._last_source = stamp, source
        try:
            frame, shape = self._glance(message)
            result = segmenter.segment(frame, shape)
        except InputError as error:
            segmenter.reset()
            self._diagnostics.drop(error)
            return
        self._publish(message, result)
        self._health.count_processed(time.perf_counter() - start)
        self._health.note("cells propagated (%)", 100 * segmenter.propagated_share, fmean)
        self._health.note("cells classified (%)", 100 * segmenter.classified_share, fmean)
