"""Label images, whose pixels name their classes by colour, grey level or palette index."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.class_lists import Entry, voc_colour
from rfseg_ros.datasets.colours import BLACK
from rfseg_ros.datasets.label_encodings import MOST_OF_ONE_STRAY, Encoding, list_encodings
from rfseg_ros.datasets.label_format import Format, Pair, Size, check_size
from rfseg_ros.datasets.label_image import Kind, LabelImage, Value
from rfseg_ros.datasets.labelmap import Labelmap
from rfseg_ros.datasets.unpainted import Unpainted, find_rest
from rfseg_ros.labels import UNLABELED

_FEW = 32  # values, which is too few for blurred edges; and ids start below it


class Masks(Format):
    needs_names = True
    from_cvat = False
    """Whether the folder and the class list are as CVAT writes them."""

    def __init__(self, pairs: list[Pair], unlabelled: Sequence[Path] = ()) -> None:
        super().__init__(pairs, unlabelled)
        self._encodings: list[Encoding] = []
        self._settled: dict[tuple[Kind, tuple[Encoding, ...]], Encoding] = {}

    def find_classes(self) -> list[Entry]:
        shares: dict[Value, float] = {}
        for image in map(LabelImage, self.paths):
            for value, share in zip(image.values, image.sizes / image.sizes.sum(), strict=True):
                if value and (share > MOST_OF_ONE_STRAY or len(image.values) <= _FEW):
                    shares[value] = max(share, shares.get(value, 0))
        values = [v for v in shares if len(shares) <= _FEW or shares[v] > MOST_OF_ONE_STRAY]
        levels: set[Any] = {each.level for each in values}
        indices: set[Any] = {each.palette_index for each in values}
        if None not in levels:
            return _name_ids(levels)
        if None not in indices and _is_one_palette(values):
            return _name_ids(indices)
        # Black is what was left unpainted.
        colours = {each.colour for each in values if each.colour} - {BLACK, voc_colour(UNLABELED)}
        return [
            Entry(f"class_{bytes(colour).hex()}", id_, colour)
            for id_, colour in enumerate(sorted(colours))
        ]

    def has_shapes_of(self, entry: Entry) -> bool:
        return False

    def usual_unpainted(self, entries: Sequence[Entry], had_rest: bool) -> Unpainted | None:
        if len(entries) == 1:
            return "rest"
        rest = find_rest(entries)
        has_two_backgrounds = rest.listed and rest.name != rest.listed.name
        if not (has_two_backgrounds or (rest.listed and self._has_cvats_background(entries))):
            return None
        if len(entries) == 2:
            return "rest"
        return "ignore" if has_two_backgrounds else "ask"

    def _has_cvats_background(self, entries: Sequence[Entry]) -> bool:
        """CVAT writes RGB colours. Pascal VOC has a palette, and scripts write ids."""
        if not self.from_cvat or all(each.name != "background" for each in entries):
            return False
        first = LabelImage(self.paths[0])
        has_ids = any(each and 0 < (each.level or 0) < len(entries) for each in first.values)
        return first.kind == "colour" and not has_ids

    def read(self, pair: Pair, size: Size, labelmap: Labelmap) -> Array:
        image = LabelImage(path := pair[1])
        self._encodings = self._encodings or list_encodings(labelmap)
        labels, strays = self._choose_encoding(image).decode(image, path)
        check_size(path, size, *image.shape)
        if strays:
            self.strays[path] = strays
        return labels

    def _choose_encoding(self, image: LabelImage) -> Encoding:
        possible = [each for each in self._encodings if each.applies_to(image)]
        fitting = tuple(each for each in possible if each.fits(image))
        if not fitting:
            return min(possible, key=lambda each: each.count_strays(image))  # to name the fault
        first, *others = fitting
        if first.is_certain(image) or all(first.agrees(each, image) for each in others):
            return first
        if (image.kind, fitting) not in self._settled:
            self._settled[image.kind, fitting] = self._settle(image.kind, fitting)
        return self._settled[image.kind, fitting]

    def _settle(self, kind: Kind, fitting: Sequence[Encoding]) -> Encoding:
        """One image of 0 and 255 cannot tell a white class from ignored pixels, but all can."""
        inexact: set[Encoding] = set()
        indexed: set[Value] = set()
        for image in map(LabelImage, self.paths):
            if image.kind != kind:
                continue
            fitting = [each for each in fitting if each.fits(image)] or fitting
            inexact.update(each for each in fitting if each.count_strays(image))
            if kind == "palette":
                indexed.update(filter(None, image.values))
                if not _is_one_palette(list(indexed)):  # as after a PNG optimiser
                    fitting = [each for each in fitting if each.field != "palette_index"] or fitting
            if len(fitting) == 1:
                break
        return min(fitting, key=inexact.__contains__)


def _is_one_palette(values: list[Value]) -> bool:
    """Whether each index has the same colour wherever it occurs."""
    coloured = [each for each in values if each.colour]
    return len({each.palette_index for each in coloured}) == len(coloured)


def _name_ids(ids: set[int]) -> list[Entry]:
    """255 is a class among shades such as 0, 128 and 255, and stands for no class among ids."""
    are_shades = not any(0 < each < _FEW for each in ids)
    return [
        Entry("unlabeled" if id_ == UNLABELED and not are_shades else f"class_{id_}", id_)
        for id_ in sorted(ids)
    ]
