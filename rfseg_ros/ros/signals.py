"""Ending a node on SIGINT or SIGTERM, whatever it is doing."""

import os
import signal
import threading
import time
from collections.abc import Callable

_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_GRACE = 4.0  # seconds; ros2 launch escalates after five


class Signals:
    """A thread of its own takes them, so that no exception can strike in the middle of a call.

    Create it before any other thread. The signals stay blocked, and wait, across a restart.
    """

    def __init__(self) -> None:
        self.received = False
        self.wake: Callable[[], None] | None = None
        """Set this once there is something to tidy up. Until then a signal exits at once."""
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        signal.sigwait(_SIGNALS)
        self.received = True
        if self.wake:
            self.wake()
            time.sleep(_GRACE)
        os._exit(0)
