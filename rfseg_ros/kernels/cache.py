"""Where compiled kernels are kept.

numba's own cache watches only a kernel's own file, though code from others is compiled in. It also
refuses a read-only folder, and raises on a full disk or on a file that a power cut has damaged.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

from rfseg_ros.files import user_cache

_ROOT = Path(__file__).parents[1]


def folders() -> list[Path]:
    """Kernels are read from any of these, and written to the first that takes them."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "rfseg_ros")]
    return [_ROOT / "__pycache__/kernels", *filter(Path.is_absolute, [user_cache()])]


def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


class KernelCache(caching.NullCache):
    """A kernel that cannot be read is compiled, and one that cannot be written is not kept."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._caches = [_cache_in(folder)(function) for folder in folders()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for each in self._caches:
            try:
                if compiled := each.load_overload(signature, context):
                    return compiled
            except Exception:  # a damaged pickle raises nearly anything
                with suppress(OSError):
                    each.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        for each in self._caches:
            with suppress(OSError):
                return each.save_overload(signature, compiled)
        return None


@cache
def _cache_in(folder: Path) -> Any:
    class Locator(caching._CacheLocator):
        def __init__(self, function: Callable[..., Any]) -> None:
            self._module = function.__module__

        @classmethod
        def from_function(cls, function: Callable[..., Any], _: str) -> "Locator":
            return cls(function)

        def get_cache_path(self) -> str:
            return str(folder)

        def get_source_stamp(self) -> Any:
            return _source_stamp()

        def get_disambiguator(self) -> str:
            return self._module

    class Implementation(caching.CompileResultCacheImpl):
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):
        _impl_class = Implementation

    return Cache


@cache
def _source_stamp() -> tuple[str, bool]:
    """Of all sources, since any may give a kernel code or a constant."""
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_ROOT.rglob("*.py"))))).hexdigest()
    return digest, bool(numba.config.BOUNDSCHECK)
