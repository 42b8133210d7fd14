"""Images with their labels."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rfseg_ros.arrays import Array
from rfseg_ros.datasets import class_lists
from rfseg_ros.datasets.labelmap import Labelmap, tidy
from rfseg_ros.datasets.labelme import Drawing
from rfseg_ros.datasets.layouts import Layout, Pair, find_layout
from rfseg_ros.errors import InputError, warn
from rfseg_ros.images.files import read_image


class Dataset:
    """Iterates over BGR images with their class ids, reading each pair as it comes."""

    def __init__(self, labelmap: Labelmap, split: str | None, pairs: list[Pair]) -> None:
        self.labelmap, self.split, self.pairs = labelmap, split, pairs
        self.strays: dict[Path, int] = {}
        """The pixels that match no class and were ignored, in each label image read so far."""

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return map(self.read, self.pairs)

    @property
    def names(self) -> list[str]:
        """Of the images, in order."""
        return [(image or labels).name for image, labels in self.pairs]

    @property
    def files(self) -> list[Path]:
        """The images and labels that it reads."""
        return [path for pair in self.pairs for path in pair if path]

    def warn_of_strays(self) -> None:
        if strays := self.strays:
            warn(
                f"ignored {sum(strays.values())} stray pixels of no class in {len(strays)} label"
                f" images, most in {max(strays, key=strays.__getitem__)}"
            )

    def read(self, pair: Pair) -> tuple[Array, Array]:
        image_path, path = pair
        image = read_image(image_path) if image_path else Drawing(path).embedded_image()
        height, width, _ = image.shape
        if _is_drawing(path):
            return image, Drawing(path).paint(
                height, width, lambda name: self.labelmap.label_of(name, path)
            )
        labels, strays = self.labelmap.read_labels(path)
        if labels.shape != (height, width):
            size = f"{labels.shape[1]}x{labels.shape[0]}"
            raise InputError(f"{path} is {size}, but its image is {width}x{height}")
        if strays:
            self.strays[path] = strays
        return image, labels


def open_dataset(
    root: Path,
    split: str | None = None,
    usual: Sequence[str] = (),
    ignored: Sequence[str] = (),
    unpainted: str | None = None,
    images: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
) -> Dataset:
    """Open `split`, or else the first of the `usual` splits, or all of a dataset that has none.

    Pixels of the `ignored` classes count as unlabeled.
    """
    ignored = [ignored] if isinstance(ignored, str) else ignored
    layout = find_layout(root, split, usual)
    if layout.undrawn:
        warn(f"left out {len(layout.undrawn)} images without labels, from {layout.undrawn[0]} on")
    source = layout.class_list or f"{root}, which has no labelmap.txt"
    labelmap = Labelmap(_list_classes(root, layout), str(source), ignored)
    return Dataset(labelmap, layout.split, layout.pairs)


def _list_classes(root: Path, layout: Layout) -> list[class_lists.Entry]:
    if layout.class_list:
        return class_lists.READERS[layout.class_list.name.casefold()](layout.class_list)
    if layout.usual_classes:
        return layout.usual_classes
    if not _is_drawing(layout.pairs[0][1]):
        raise InputError(f"{root} has no labelmap.txt, with a line 'name:R,G,B::' for each class")
    names = {tidy(name) for _, path in layout.pairs for name in Drawing(path).names}
    # From 1, so that no class is black.
    return class_lists.numbered(sorted(sorted(names), key=str.casefold), first=1)


def _is_drawing(path: Path) -> bool:
    return path.suffix.lower() == ".json"
