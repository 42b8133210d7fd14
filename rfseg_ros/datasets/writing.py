"""Writing labelled images in the plainest layout that is read."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rfseg_ros.arrays import Array
from rfseg_ros.images.files import write_image
from rfseg_ros.labels import LabelClass


def write_dataset(
    folder: Path,
    classes: Sequence[LabelClass],
    examples: Iterable[tuple[Array, Array]],
    suffix: str = ".jpg",
) -> None:
    """`examples` are BGR images with their class ids, and `suffix` is that of the images."""
    for part in "images", "labels":
        (folder / part).mkdir(parents=True)
    lines = [f"{name}:{red},{green},{blue}::\n" for name, (red, green, blue) in classes]
    (folder / "labelmap.txt").write_text("".join(lines), encoding="utf-8")
    for index, (image, labels) in enumerate(examples):
        write_image(folder / f"images/{index:04}{suffix}", image)
        write_image(folder / f"labels/{index:04}.png", labels)
