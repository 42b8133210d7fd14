"""How long work shows its progress."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")
Progress = Callable[[Any, str], Iterable[Any]]  # wraps the items of a named task


@dataclass
class Counted:
    """Items whose number a progress bar can show. It is 0 if unknown."""

    items: Iterable[Any]
    count: int

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __len__(self) -> int:
        return self.count


def quietly(items: Iterable[Item], _: str) -> Iterable[Item]:
    return items


def prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda items, task: progress(items, prefix + task)


def with_bar(items: Iterable[Item], task: str) -> Iterable[Item]:
    """Show a bar on standard error once the work has taken a second; in a log, update it rarely."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, task, leave=False, delay=1, mininterval=interval)
