"""All of a node that depends on its model."""

import time
from abc import ABC, abstractmethod
from dataclasses import asdict
from typing import Any, ClassVar, Generic, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rfseg_ros.arrays import Array
from rfseg_ros.errors import DAMAGED, FrameError, InputError
from rfseg_ros.forests.model import Model
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.input_checks import check_input, describe_depth
from rfseg_ros.ros.diagnostics.health import Health
from rfseg_ros.ros.inputs.camera import Frame
from rfseg_ros.ros.outputs.topics import Outputs
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.segmentation.result import Result, Shape
from rfseg_ros.settings import CameraSettings, MaskSettings, NodeSettings

Kind = TypeVar("Kind", bound=BaseSegmenter[Any])

_INPUT_CHECK_PERIOD = 1.0  # seconds


class Session(ABC, Generic[Kind]):
    """A segmenter that answers frames, until `close`."""

    prefix: ClassVar[str]  # of the topics
    settings_group: ClassVar[type[MaskSettings]]
    segmenter_type: ClassVar[Any]

    @classmethod
    def prepare(cls, model: Model, values: Parameters, ignored: Array | None) -> Kind:
        """A warm segmenter for a new session. This is what may fail or take long."""
        settings = asdict(values[cls.settings_group])
        segmenter: Kind = cls.segmenter_type(model, ignored=ignored, **settings)
        segmenter.warm_up()
        return segmenter

    def __init__(
        self,
        node: Node,
        decoder: Decoder,
        segmenter: Kind,
        outputs: Outputs,
        values: Parameters,
        health: Health,
    ) -> None:
        self._node, self._segmenter, self._outputs = node, segmenter, outputs
        self._values, self._health = values, health
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._decoder = decoder
        self._next_input_check, self._depth_note = 0.0, ""
        outputs.announce(segmenter.settings.min_confidence)

    @abstractmethod
    def take(self, message: Frame) -> None:
        """Answer a frame, now or on another thread."""

    def apply_settings(self) -> None:
        """Raises an `InputError` if the model has no use for them."""
        decoder, camera = self._decoder, self._values[CameraSettings]
        if camera != decoder.settings:
            decoder = Decoder(camera)
        self._segmenter.settings = settings = self._values[self.settings_group]
        self._decoder = decoder
        self._segmenter.reset()
        self._outputs.announce(settings.min_confidence)

    def is_wanted(self) -> bool:
        return self._outputs.is_wanted()

    def busy_for(self) -> float:
        """Seconds that another thread has been working on one frame."""
        return 0

    def close(self) -> None:
        """Publish nothing more."""

    def _decode(self, message: Frame) -> tuple[Array, Shape]:
        """A frame for the segmenter, and the shape for its mask."""
        decoder, model = self._decoder, self._segmenter.model
        frame, shape = decoder.message(message, model.framing.least_size(model.grid))
        if (now := time.monotonic()) >= self._next_input_check:
            self._next_input_check = now + _INPUT_CHECK_PERIOD
            self._health.note_input(check_input(frame, decoder, model.in_colour))
            if (note := describe_depth(decoder)) not in ("", self._depth_note):
                self._depth_note = note
                self._node.get_logger().info(note)
        scale = self._values[NodeSettings].output_scale
        height, width = (max(round(side * scale), 1) for side in shape)
        return frame, (height, width)

    def _publish(self, message: Frame, result: Result) -> None:
        self._health.note_blindness(result.blindness, result.blind_share)
        self._health.note_novelty(result.novelty)
        self._outputs.publish(message.header, result, lambda: self._decoder.message(message).frame)

    def _drop(self, error: InputError) -> None:
        self._segmenter.reset()
        fault = error.fault if isinstance(error, FrameError) else DAMAGED
        self._health.count_dropped(fault, 1, str(error))
        self._node.get_logger().warning(
            f"Dropped a frame: {error}",
            throttle_duration_sec=5.0,
            throttle_time_source_type=self._steady_clock,
        )
