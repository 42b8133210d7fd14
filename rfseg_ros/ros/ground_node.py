"""The ground node: from a segmenter's masks to a cost grid.

While it cannot see, it only says that there is no landing site.
"""

import time
from collections import deque
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType

from rfseg_ros.errors import InputError
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.ground.landing import LandingSites, Site
from rfseg_ros.ground.mapper import GroundMapper
from rfseg_ros.ground.mask_checks import FrozenError, MaskChecks, check_view
from rfseg_ros.images.ignore_mask import IgnoreMask
from rfseg_ros.recordings.recording import SECOND
from rfseg_ros.ros.diagnostics.ground_health import GroundHealth
from rfseg_ros.ros.diagnostics.health import Report
from rfseg_ros.ros.diagnostics.status import StatusPublisher
from rfseg_ros.ros.inputs.camera import stamp_of
from rfseg_ros.ros.inputs.masks import MaskPair, Masks
from rfseg_ros.ros.inputs.placement import NotYetError, Placements
from rfseg_ros.ros.managed_node import ManagedNode
from rfseg_ros.ros.outputs.ground import GroundOutputs
from rfseg_ros.settings import (
    FrameSettings,
    GroundSettings,
    LandingSettings,
    MountSettings,
    OperationSettings,
)

_WAIT, _RETRY_PERIOD = 0.15, 0.005  # seconds, for a mask's pose and calibration
_SILENCE_CHECK_PERIOD = 0.25  # seconds
_MOST_WAITING = 16
_GREY = 0x808080


class GroundNode(ManagedNode):
    _model: Model

    def __init__(self, **options: Any) -> None:
        super().__init__("ground_node", **options)
        self._names: list[str] = []  # as the segmenter has announced them
        self._waiting: deque[tuple[MaskPair, float]] = deque(maxlen=_MOST_WAITING)
        self._placements, self._health = Placements(self), GroundHealth()
        self._apply_settings(["model"])
        self._outputs = GroundOutputs(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry = self.create_timer(_RETRY_PERIOD, self._work, clock=steady)
        self.create_timer(_SILENCE_CHECK_PERIOD, self._check_silence, clock=steady)
        self._masks = Masks(self, self._receive, self._receive_names)
        StatusPublisher(self, self._report)
        self._values.check_for_unused()

    def _apply_settings(self, names: Collection[str]) -> None:
        """The grid starts afresh."""
        operation = self._values[OperationSettings]
        model = load_model(operation.model) if "model" in names else self._model
        ignored, settings = IgnoreMask(operation.ignore_mask), asdict(self._values[GroundSettings])
        mapper = GroundMapper(model, names=self._names, ignored=ignored.where, **settings)
        mapper.warm_up()
        self._model, self._mapper, self._checks = model, mapper, MaskChecks(ignored)
        self._sites = LandingSites(self._values[LandingSettings].landing_radius)
        self._unusable_names = ""
        colours = {name: int.from_bytes(colour, "big") for name, colour in model.classes}
        self._colours = np.full(256, _GREY, np.uint32)
        self._colours[: len(mapper.names)] = [colours.get(name, _GREY) for name in mapper.names]
        self._placements.listen(self._values[MountSettings].mount_values())

    def _receive_names(self, names: list[str]) -> None:
        """Costs go by name, so they hold whichever model the segmenter has."""
        self._names = names
        if names != self._mapper.names or self._unusable_names:
            self._waiting.clear()
            try:
                self._apply_settings([])
            except InputError as error:
                self._unusable_names = (
                    f"the segmenter has another model than this node, and {error}"
                )
            else:
                if lacking := [name for name in names if name not in self._mapper.costs]:
                    self.get_logger().warning(
                        f"These classes have no cost, so are lethal: {lacking}"
                    )

    def _receive(self, pair: MaskPair) -> None:
        self._health.count_received()
        if self.is_active:
            self._waiting.append((pair, time.monotonic() + _WAIT))
            self._work()

    def _work(self) -> None:
        while self._waiting and self.is_active:
            pair, deadline = self._waiting[0]
            start, may_wait = time.perf_counter(), time.monotonic() < deadline
            try:
                frame_id = self._update(pair, may_wait)
            except InputError as error:
                if isinstance(error, NotYetError) and may_wait:
                    self._retry.reset()
                    return
                if isinstance(error, FrozenError):
                    self._mapper.reset()
                self._health.count_refused(str(error))
                self._announce(None, pair.mask.header.stamp, self._health.frame_id)
            else:
                self._health.count_published(time.perf_counter() - start, frame_id)
            self._waiting.popleft()
        self._waiting.clear()
        self._retry.cancel()

    def _update(self, pair: MaskPair, may_wait: bool) -> str:
        """Returns the grid's frame."""
        if self._unusable_names:
            raise InputError(self._unusable_names)
        header, frames = pair.mask.header, self._values[FrameSettings]
        (mask, confidence), seconds = pair.pixels(), stamp_of(pair.mask) / SECOND
        intrinsics = self._masks.intrinsics(
            len(mask), mask.shape[1], self._values[MountSettings].rectified
        )
        frame_id, mount, pose = self._placements.at(header, frames, may_wait)
        self._checks.check(mask, confidence, pose, seconds)
        grid = self._mapper.update(mask, confidence, intrinsics, mount, pose, seconds)
        check_view(grid.seen)
        self._outputs.publish(grid, header.stamp, frame_id, frames.base_frame, self._colours)
        if self._outputs.is_site_wanted():
            self._announce(site := self._sites.update(grid), header.stamp, frame_id)
            if not site:
                largest = f"the largest free radius is {self._sites.largest_radius:.2f} m"
                self._health.landing_site = f"none, as {largest}"
        else:
            self._health.landing_site = "nobody subscribes"
        return frame_id

    def _check_silence(self) -> None:
        """A listener must not be left with the last site when the masks stop."""
        if (
            self.is_active
            and self._health.silence() > self._values[OperationSettings].input_timeout
        ):
            self._announce(None, self.get_clock().now().to_msg(), self._health.frame_id)

    def _announce(self, site: Site | None, stamp: Any, frame_id: str) -> None:
        self._outputs.publish_site(site, stamp, frame_id or self._values[FrameSettings].odom_frame)
        self._health.landing_site = f"radius {site.radius:.2f} m" if site else "none"

    def _report(self) -> Report:
        topics = [self._masks.topic(name) for name in MaskPair._fields]
        silent = [topic for topic in topics if not self.count_publishers(topic)]
        timeout = self._values[OperationSettings].input_timeout
        return self._health.report(topics, silent, timeout)
