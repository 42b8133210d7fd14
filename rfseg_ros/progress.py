"""How long work shows its progress."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")
Progress = Callable[[Any, str], Iterable[Any]]  # wraps the items of a named task


def quietly(items: Iterable[Item], _: str) -> Iterable[Item]:
    return items


def with_bar(items: Iterable[Item], task: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on standard error once the work has taken a second; in a log, update it rarely."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, task, total or None, leave=False, delay=1, mininterval=interval)
