"""The PNG masks that `segment` writes. They look like labels, so it replaces only its own."""

from collections.abc import Iterable
from pathlib import Path

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import READERS
from rfseg_ros.datasets.splits import LABEL_FOLDERS
from rfseg_ros.errors import InputError
from rfseg_ros.images.files import is_image
from rfseg_ros.images.marks import read_mark, write_marked

_MARK = b"mask"
_LABEL_FOLDER_ENDINGS = *LABEL_FOLDERS, "annot"  # the last is SegNet's


def write_mask(path: Path, mask: Array) -> None:
    write_marked(path, mask, _MARK)


def earlier_masks(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.png") if read_mark(path) == _MARK]


def check_are_ours(paths: Iterable[Path]) -> None:
    for path in sorted(paths):
        if path.exists() and read_mark(path) != _MARK:
            raise InputError(
                f"{path} is not a mask as segment wrote it, so it may be a label;"
                " choose another output, or remove it"
            )


def check_is_no_label_folder(folder: Path) -> None:
    """Even our own masks are labels once a dataset has taken them in."""
    folder = folder.resolve()
    is_named_so = folder.name.casefold().endswith(_LABEL_FOLDER_ENDINGS)
    has_classes = _has_class_list(folder) or (is_named_so and _has_class_list(folder.parent))
    if has_classes and any(map(is_image, folder.glob("*"))):
        raise InputError(f"{folder} holds a dataset's labels; choose another output")


def _has_class_list(folder: Path) -> bool:
    return any(each.name.casefold() in READERS for each in folder.glob("*"))
