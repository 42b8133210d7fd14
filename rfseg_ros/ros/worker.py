"""Work on a thread beside a node's executor."""

import threading
from collections.abc import Callable

from rclpy.node import Node

Sleep = Callable[[float], None]

_TIMEOUT = 3.0  # seconds for stuck work, which must not keep the process alive


class FinishedError(Exception):
    """The node has done all that it was started for."""


class Worker:
    """What ends the work ends the node too: one that only seems alive is worse than a dead one.

    `work` is given a function to sleep with, which `stop` interrupts.
    """

    def __init__(self, node: Node, work: Callable[[Sleep], None]) -> None:
        self._node, self._stopping = node, threading.Event()
        self._outcome: Exception = FinishedError()
        self._ended = node.create_guard_condition(self._end_node)
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def stop(self, interrupt: Callable[[], None] = lambda: None) -> None:
        """`interrupt` makes the work return, if it waits in other ways."""
        self._stopping.set()
        interrupt()
        self._thread.join(_TIMEOUT)
        self._node.destroy_guard_condition(self._ended)

    def _run(self, work: Callable[[Sleep], None]) -> None:
        try:
            work(self._sleep)
        except Exception as error:
            self._outcome = error
        if not self._stopping.is_set():
            self._ended.trigger()

    def _sleep(self, seconds: float) -> None:
        if self._stopping.wait(max(seconds, 0)):
            raise FinishedError

    def _end_node(self) -> None:
        raise self._outcome
