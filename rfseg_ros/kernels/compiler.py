"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES_WITH_KERNELS = ("kernels", "forests", "segmentation", "training")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, release the GIL while it runs, and cache it on disk."""
    compiled: Any = numba.njit(nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)(
        function
    )
    # numba watches only a kernel's own file, but code and constants from others are compiled in.
    compiled._cache._cache_file._source_stamp = _source_stamp()
    return compiled


def inlined(function: Function) -> Function:
    """Make `function` a part of each kernel that calls it, so that vectors stay in registers."""
    return numba.njit(inline="always")(function)


def checks_bounds() -> bool:
    """Whether NUMBA_BOUNDSCHECK is set."""
    return bool(numba.config.BOUNDSCHECK)


@cache
def _source_stamp() -> tuple[str, bool]:
    root = Path(__file__).parents[1]
    paths = [path for name in _PACKAGES_WITH_KERNELS for path in sorted(root.glob(f"{name}/*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest(), checks_bounds()
