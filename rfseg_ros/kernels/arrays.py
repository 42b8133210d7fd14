"""The arrays that kernels work on."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rfseg_ros.errors import InputError

Array = NDArray[Any]

CACHE_LINE = 64


def check_array(name: str, array: Array, dtype: str, shape: tuple[int, ...]) -> None:
    if array.dtype != dtype or array.shape != shape:
        raise InputError(f"{name} must be {dtype} {shape}, not {array.dtype} {array.shape}")


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no aligned vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
