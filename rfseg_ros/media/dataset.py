"""Folders of images with their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from rfseg_ros.errors import InputError
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.media.images import by_stem, is_image, list_images, read_image
from rfseg_ros.media.labelmap import Labelmap, read_text_lines

_LISTED_SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Dataset:
    """Iterates over BGR images with their class ids, reading each pair as it comes."""

    labelmap: Labelmap
    split: str | None
    pairs: list[tuple[Path, Path]]

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for image_path, labels_path in self.pairs:
            image, labels = read_image(image_path), self.labelmap.read_labels(labels_path)
            if labels.shape != image.shape[:2]:
                sizes = [f"{each.shape[1]}x{each.shape[0]}" for each in (labels, image)]
                raise InputError(f"{labels_path} is {sizes[0]}, but its image is {sizes[1]}")
            yield image, labels


def open_dataset(root: Path, split: str | None = None, usual: Sequence[str] = ()) -> Dataset:
    """Open `split`, or else the first of the `usual` splits, or all of a dataset that has none.

    A split is a pair of folders NAME and NAMEannot, or a list NAME.txt of files in images/.
    """
    if not root.is_dir():
        raise InputError(f"the dataset {root} is not a folder")
    entries = {path.name.casefold(): path for path in root.iterdir()}
    if "labelmap.txt" not in entries:
        raise InputError(f"{root} has no labelmap.txt, with a line 'name:R,G,B::' for each class")
    labelmap = Labelmap(entries["labelmap.txt"])
    splits = sorted(name for name in entries if f"{name}annot" in entries)
    split = split and split.casefold()
    splits += [name for name in (*_LISTED_SPLITS, split) if name and f"{name}.txt" in entries]
    if split or splits:
        wanted = [split] if split else usual
        split = next((name for name in wanted if name in splits), None)
        if split is None:
            choices = ", ".join(splits) or "none"
            raise InputError(f"{root} has no split {' or '.join(wanted)}; its splits: {choices}")
    if f"{split}annot" in entries:
        images, labels = list_images(entries[f"{split}"]), entries[f"{split}annot"]
    elif "images" in entries and "labels" in entries:
        images, labels = list_images(entries["images"]), entries["labels"]
        if split:
            images = _listed(images, entries[f"{split}.txt"])
    else:
        raise InputError(f"{root} needs the folders images and labels, or train and trainannot")
    return Dataset(labelmap, split, _pair(images, labels))


def _listed(images: list[Path], listing: Path) -> list[Path]:
    available, chosen = by_stem(images), []
    for number, line in read_text_lines(listing):
        path = Path(PureWindowsPath(line).name)  # which takes either kind of slash
        stem = (path.stem if is_image(path) else path.name).casefold()
        if stem not in available:
            raise InputError(f"{listing}, line {number}: there is no image {line[:200]!r}")
        chosen.append(available[stem])
    if not chosen:
        raise InputError(f"{listing} lists no images")
    return chosen


def _pair(images: list[Path], folder: Path) -> list[tuple[Path, Path]]:
    labels, pairs = by_stem(list_images(folder)), []
    for stem, image in by_stem(images).items():
        match = labels.get(stem) or labels.get(f"{stem}_l")  # CamVid's own names end in _L
        if match is None:
            raise InputError(f"{image} has no label image of the same name in {folder}")
        pairs.append((image, match))
    return pairs
