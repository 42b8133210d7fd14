"""Where the thread that receives frames leaves them for the thread that refines them."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class LatestFrame(Generic[Item]):
    """Holds the newest item only. Iterating takes items out, and sleeps while there is none."""

    def __init__(
        self, deadline_ms: Callable[[], float], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._deadline_ms, self._clock = deadline_ms, clock
        self._changed = threading.Condition()
        self._waiting: tuple[Item, float] | None = None
        self._closed = False
        self._arrival: float | None = None  # of the item in work

    def put(self, item: Item) -> bool:
        """Returns whether it took the place of another."""
        with self._changed:
            superseded, self._waiting = self._waiting, (item, self._clock())
            self._changed.notify()
        return bool(superseded)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                self._arrival = None
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed or not self._waiting:
                    return
                (item, self._arrival), self._waiting = self._waiting, None
            yield item

    def should_stop(self) -> bool:
        """Whether work on the item in hand must end."""
        return bool(self._waiting) or self._closed or 0 < self._deadline_ms() <= 1e3 * self.age()

    def age(self) -> float:
        """Seconds since the item in work arrived, or 0 if there is none."""
        arrival = self._arrival
        return 0 if arrival is None else self._clock() - arrival

    def age_of_next(self) -> float | None:
        waiting = self._waiting
        return self._clock() - waiting[1] if waiting else None
