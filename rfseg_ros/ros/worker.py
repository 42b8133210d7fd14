"""Nodes that work on a thread beside their executor's."""

import threading
from collections.abc import Callable

from rclpy.node import Node

_PATIENCE = 3.0  # seconds for stuck work, which must not keep the process alive


class FinishedError(Exception):
    """The node has done all that it was started for."""


class WorkingNode(Node):
    """What ends the work ends the node too: one that only seems alive is worse than a dead one."""

    _worker: threading.Thread | None = None  # rclpy also destroys a node that failed to start

    def start_work(
        self, work: Callable[[], None], interrupt: Callable[[], None] = lambda: None
    ) -> None:
        """`interrupt` makes `work` return, unless all its waiting is through `sleep`."""

        outcome: Exception = FinishedError()

        def run() -> None:
            nonlocal outcome
            try:
                work()
            except Exception as error:
                outcome = error
            if not self._stopping.is_set():
                ended.trigger()

        def end_node() -> None:
            raise outcome

        ended = self.create_guard_condition(end_node)
        self._stopping, self._interrupt = threading.Event(), interrupt
        self._worker = threading.Thread(target=run, daemon=True)
        self._worker.start()

    def sleep(self, seconds: float) -> None:
        if self._stopping.wait(max(seconds, 0)):
            raise FinishedError

    def destroy_node(self) -> None:
        if self._worker:
            self._stopping.set()
            self._interrupt()
            self._worker.join(_PATIENCE)
        super().destroy_node()
