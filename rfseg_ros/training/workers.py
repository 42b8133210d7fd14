"""Threads on all cores."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def all_cores() -> Iterator[Executor]:
    """Work that has not begun is dropped at the end, so that Ctrl-C does not wait for it."""
    workers = ThreadPoolExecutor(os.cpu_count())
    try:
        yield workers
    finally:
        workers.shutdown(cancel_futures=True)
