"""Whether a frame follows the last one, so that scores may be propagated to it."""

from collections.abc import Hashable
from typing import NamedTuple

_LONGEST_GAP = 500_000_000  # nanoseconds


class Origin(NamedTuple):
    """When a frame was taken, and by what."""

    stamp: int  # nanoseconds; 0 for none
    source: Hashable = None

    def follows(self, previous: "Origin") -> bool:
        is_soon_after = 0 < previous.stamp < self.stamp <= previous.stamp + _LONGEST_GAP
        return is_soon_after and self.source == previous.source


class Continuity:
    def __init__(self) -> None:
        self._sizes: Hashable = None
        self._origin: Origin | None = None

    def forget(self) -> None:
        self._sizes = None

    def remember(self, sizes: Hashable, origin: Origin | None) -> None:
        """A frame whose scores are complete, and may be reused."""
        self._sizes, self._origin = sizes, origin

    def is_continued_by(self, sizes: Hashable, origin: Origin | None) -> bool:
        """Without an `origin`, equal sizes are enough."""
        is_next = origin is None or (self._origin is not None and origin.follows(self._origin))
        return is_next and sizes == self._sizes
