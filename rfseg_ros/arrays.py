"""Making and checking arrays."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rfseg_ros.errors import BAD_SIZE, FrameError, InputError

Array = NDArray[Any]

CACHE_LINE = 64
MAX_FRAME_SIDE = 16384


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


def check_frame_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise FrameError(
            BAD_SIZE, f"a frame needs 1 to {MAX_FRAME_SIDE} pixels a side, not {width}x{height}"
        )
