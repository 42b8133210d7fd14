"""Checks that both engines make of a model."""

from rfseg_ros.errors import InputError
from rfseg_ros.grid.working_image import Grid

MOST_BYTES = 2**30


def check_memory(needed_bytes: int) -> None:
    """A small file can declare a vast model."""
    if needed_bytes > MOST_BYTES:
        raise InputError(
            f"the model's size, classes and trees need about {needed_bytes >> 20} MB to run,"
            f" and the limit is {MOST_BYTES >> 20} MB"
        )


def check_can_be_halved(grid: Grid) -> None:
    if any(side % 2 for side in grid):
        raise InputError(f"this forest needs a grid of even sides, not {grid}")
