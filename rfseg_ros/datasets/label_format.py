"""What a dataset asks of each format of labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import Entry
from rfseg_ros.datasets.labelmap import Labelmap
from rfseg_ros.datasets.unpainted import Unpainted
from rfseg_ros.errors import InputError

Pair = tuple[Path | None, Path]  # an image and its labels; a labelme file may hold its image itself
Size = tuple[int, ...]  # height, width


class Format(ABC):
    """The labels of these pairs."""

    needs_names = False
    """Whether the labels hold only ids or colours, which a class list must name."""

    def __init__(self, pairs: list[Pair], unlabelled: Sequence[Path] = ()) -> None:
        self.unlabelled = unlabelled
        """The images beside them that have no labels."""
        self.pairs, self.paths = pairs, [path for _, path in pairs]
        self.strays: dict[Path, int] = {}
        """The pixels that match no class and were ignored, in each label image read so far."""

    @abstractmethod
    def find_classes(self) -> list[Entry]:
        """From the labels themselves, for a dataset without a class list."""

    @abstractmethod
    def has_shapes_of(self, entry: Entry) -> bool:
        """Whether the class is known to have been painted."""

    def began_as_prediction(self, pair: Pair) -> bool:
        """Whether the user has only corrected what a model drew, as far as is known."""
        return False

    def usual_unpainted(self, entries: Sequence[Entry], had_rest: bool) -> Unpainted | None:
        """What unpainted pixels mean, or None if the class list alone decides.

        `had_rest` says that a model of this data has a class for them.
        """
        return "rest"

    @abstractmethod
    def read(self, pair: Pair, size: Size, labelmap: Labelmap) -> Array:
        """uint8 [height, width] of class ids, with 255 for what to ignore."""


def check_size(labels: object, image_size: Size, height: object, width: object) -> None:
    """Labels need not state their size."""
    expected = f"{image_size[1]}x{image_size[0]}"
    stated = height or image_size[0], width or image_size[1]
    if stated != image_size and f"{stated[1]}x{stated[0]}" != expected:  # the numbers may be text
        raise InputError(f"{labels} is {stated[1]}x{stated[0]}, but its image is {expected}")
