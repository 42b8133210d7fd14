"""Passing over frames to stay under a rate."""


class RateCap:
    """Lets frames be early by up to half a period, so that a camera's jitter costs none."""

    def __init__(self) -> None:
        self._last_due = float("-inf")

    def admits(self, now: float, rate: float) -> bool:
        """A `rate` of 0 admits all."""
        period = 1 / rate if rate else 0
        self._last_due = min(self._last_due, now + period / 2)  # the rate may have risen
        due = self._last_due + period
        if now < due - period / 2:
            return False
        self._last_due = due if now < due + period / 2 else now
        return True
