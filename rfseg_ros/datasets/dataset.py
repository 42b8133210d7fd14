"""Images with their labels."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.classes import list_classes, make_labelmap
from rfseg_ros.datasets.label_format import Pair
from rfseg_ros.datasets.labelmap import Labelmap
from rfseg_ros.datasets.labelme import Drawing
from rfseg_ros.datasets.layouts import Layout, find_layout
from rfseg_ros.errors import warn
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.input_checks import InputWarnings
from rfseg_ros.settings import CameraSettings


class Dataset:
    """Iterates over BGR images with their class ids, reading each pair as it comes."""

    def __init__(self, layout: Layout, labelmap: Labelmap, camera: CameraSettings | None) -> None:
        self.labelmap, self.split, self.pairs = labelmap, layout.split, layout.labels.pairs
        self.strays = layout.labels.strays
        self.began_as_prediction = layout.labels.began_as_prediction
        self.unlabelled = list(layout.labels.unlabelled)
        """Its images without a label file."""
        self._layout = layout
        self._decoder = Decoder.of_files([image for image, _ in self.pairs if image], camera)
        self.checks = InputWarnings(self._decoder)

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return map(self.read, self.pairs)

    @property
    def names(self) -> list[str]:
        """Of the images, in order."""
        return [(image or labels).name for image, labels in self.pairs]

    def warn_of_strays(self) -> None:
        if strays := self.strays:
            warn(
                f"ignored {sum(strays.values())} stray pixels of no class in {len(strays)} label"
                f" images, most in {max(strays, key=strays.__getitem__)}"
            )

    def read(self, pair: Pair) -> tuple[Array, Array]:
        image_path, path = pair
        image = (
            self._decoder.file(image_path).frame if image_path else Drawing(path).embedded_image()
        )
        self.checks.add(image)
        return image, self._layout.labels.read(pair, image.shape[:2], self.labelmap)


def open_dataset(
    root: Path,
    split: str | None = None,
    usual: Sequence[str] = (),
    ignored: Sequence[str] = (),
    unpainted: str | None = None,
    images: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    *,
    model_classes: Sequence[str] = (),
    camera: CameraSettings | None = None,
) -> Dataset:
    """Open `split`, or else the first of the `usual` splits, or all of a dataset that has none.

    Pixels of the `ignored` classes count as unlabeled. `unpainted` is "rest" or "ignore". Without
    it, the `model_classes` of a model to score say whether unpainted pixels are a class.
    """
    layout = find_layout(root, split, usual, images, labels)
    labelmap = make_labelmap(layout, list_classes(layout), ignored, unpainted, scored=model_classes)
    return Dataset(layout, labelmap, camera)
