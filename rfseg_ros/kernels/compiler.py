"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numba
from numba.core import event

from rfseg_ros.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, release the GIL while it runs, and cache it on disk."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = KernelCache(function)
    return compiled


def inlined(function: Function) -> Function:
    """Make `function` a part of each kernel that calls it, so that vectors stay in registers."""
    return numba.njit(inline="always")(function)


def checks_bounds() -> bool:
    """Whether NUMBA_BOUNDSCHECK is set."""
    return bool(numba.config.BOUNDSCHECK)


def before_compiling(call: Callable[[], None]) -> AbstractContextManager[None]:
    """Inside the block, call this whenever a function is not in the cache and must be compiled."""

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            call()

        def on_end(self, _: Any) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
