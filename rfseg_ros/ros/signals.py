"""Ending a node on a signal, whatever it is doing."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from rfseg_ros.process import ending_signals


class Signals:
    """A thread of its own takes them, so that no exception can strike in the middle of a call.

    Create it before any other thread.
    """

    def __init__(self) -> None:
        self.received = False
        self.timeout = 0.0
        """Seconds that the program gets to notice `received`, before it is ended outright."""
        self.wake: Callable[[], None] | None = None
        """Once this is set, it is called instead, and the program takes the time that it needs."""
        self._signals = {signal.SIGINT, *ending_signals()}
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        signal.sigwait(self._signals)
        self.received = True
        if not self.wake:
            time.sleep(self.timeout)
        if not self.wake:
            os._exit(0)
        with suppress(Exception):  # the node may be gone by now
            self.wake()
