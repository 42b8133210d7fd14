"""Masks as pictures for people."""

import unicodedata
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.labels import LabelClass

_TILE_WIDTH, _CAPTION_HEIGHT, _TILES_A_ROW = 480, 36, 4
_LONGEST_NAME = 24  # in a legend


class Palette:
    """The classes' colours. Unlabeled pixels are black."""

    def __init__(self, classes: Sequence[LabelClass]) -> None:
        self._table = np.zeros((256, 1, 3), np.uint8)
        self._table[: len(classes), 0] = [each.colour[::-1] for each in classes]
        self._classes = classes
        self._legends: dict[int, Array] = {}

    def colour(self, mask: Array) -> Array:
        return cv2.LUT(cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), self._table)

    def overlay(self, frame: Array, mask: Array) -> Array:
        return cv2.addWeighted(frame, 0.5, self.colour(mask), 0.5, 0)

    def with_legend(self, picture: Array) -> Array:
        width = picture.shape[1]
        if width not in self._legends:
            self._legends = {width: self._draw_legend(width)}
        return np.vstack([picture, self._legends[width]])

    def _draw_legend(self, width: int) -> Array:
        line = 2 * max(width // 80, 8)  # even, as video codecs want
        font, scale, thickness = cv2.FONT_HERSHEY_SIMPLEX, line / 44, max(line // 24, 1)
        texts = [f"{id_} {_in_ascii(each.name)}" for id_, each in enumerate(self._classes)]
        slot = max(cv2.getTextSize(text, font, scale, thickness)[0][0] for text in texts) + 2 * line
        across = max(width // slot, 1)
        legend = np.full((-(-len(texts) // across) * line, width, 3), 255, np.uint8)
        for id_, text in enumerate(texts):
            top, left, margin = id_ // across * line, id_ % across * slot, line // 6
            legend[top + margin : top + line - margin, left + margin : left + line] = self._table[
                id_
            ]
            start = left + line + margin, top + line - line // 4
            cv2.putText(legend, text, start, font, scale, (0, 0, 0), thickness, cv2.LINE_AA)
        return legend


def _in_ascii(name: str) -> str:
    """OpenCV's font has no other letters."""
    letters = unicodedata.normalize("NFKD", name[:_LONGEST_NAME])
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    return plain.encode("ascii", "replace").decode()


def side_by_side(pictures: Sequence[Array]) -> Array:
    """BGR pictures, scaled to the height of the last."""
    height = len(pictures[-1])
    sizes = [(max(each.shape[1] * height // len(each), 1), height) for each in pictures]
    return np.hstack(
        [
            cv2.resize(*pair, interpolation=cv2.INTER_AREA)
            for pair in zip(pictures, sizes, strict=True)
        ]
    )


def montage(pictures: Mapping[str, Array]) -> Array:
    """BGR pictures of one shape side by side, each under its caption, which must be ASCII."""
    tiles, white, black = [], (255, 255, 255), (0, 0, 0)
    for caption, picture in pictures.items():
        size = _TILE_WIDTH, max(len(picture) * _TILE_WIDTH // picture.shape[1], 1)
        tile = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        tile = cv2.copyMakeBorder(tile, _CAPTION_HEIGHT, 4, 4, 4, cv2.BORDER_CONSTANT, value=white)
        cv2.putText(tile, caption, (4, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.75, black, 2, cv2.LINE_AA)
        tiles.append(tile)
    across = min(len(tiles), _TILES_A_ROW)
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % across)
    return np.vstack([np.hstack(tiles[at : at + across]) for at in range(0, len(tiles), across)])
