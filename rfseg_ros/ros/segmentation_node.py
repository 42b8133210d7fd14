"""The real-time node: one mask for each camera frame."""

import time
from dataclasses import asdict
from statistics import fmean

from rfseg_ros.errors import InputError
from rfseg_ros.ros.camera import Frame, decode
from rfseg_ros.ros.camera_node import CameraNode
from rfseg_ros.segmentation.segmenter import Segmenter
from rfseg_ros.settings import SegmenterSettings

_MAX_GAP_NS = 500_000_000  # frames further apart share no labels


class SegmentationNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("segmentation_node", "segmentation", SegmenterSettings)
        self._segmenter = Segmenter(self._model, **asdict(self._tuning))
        self._last_stamp = 0
        self._listen(self._segmenter, self._on_frame)

    def _on_frame(self, message: Frame) -> None:
        start, wanted = time.perf_counter(), self._outputs.is_wanted()
        self._diagnostics.count_received(wanted)
        if not wanted:
            self._segmenter.reset()
            return
        stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        if not 0 <= stamp - self._last_stamp <= _MAX_GAP_NS:
            self._segmenter.reset()
        self._last_stamp = stamp
        try:
            frame = decode(message)
            result = self._segmenter.segment(frame)
        except InputError as error:
            self._segmenter.reset()
            self._diagnostics.count_dropped(str(error))
            return
        self._outputs.publish(message.header, frame, result)
        share = self._segmenter.classified_share
        self._diagnostics.note("cells classified (%)", 100 * share, fmean)
        self._diagnostics.count_processed(time.perf_counter() - start)
