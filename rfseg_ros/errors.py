"""What is the user's to fix."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches

FRAME_FAULTS = BAD_ENCODING, BAD_SIZE, DAMAGED = "encoding", "size", "damaged"


class InputError(ValueError):
    """A file, frame or setting cannot be used. The message is one line that names the cause."""


class FrameError(InputError):
    """A camera's message cannot be used, for one of the `FRAME_FAULTS`."""

    def __init__(self, fault: str, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def warn(message: str) -> None:
    """Tell the user of a fault in the input that the work goes on without."""
    print(f"warning: {' '.join(message.split())}", file=sys.stderr)


def refuse_near_miss(kind: str, name: str, known: Iterable[str], likeness: float = 0.8) -> None:
    """Raise if an unknown name looks like a misspelling of a known one."""
    if meant := get_close_matches(name.lower(), list(known), n=1, cutoff=likeness):
        raise InputError(f"there is no {kind} {name!r}; did you mean {meant[0]!r}?")
