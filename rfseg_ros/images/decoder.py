"""The one decoder of the nodes and the commands: from messages and files to BGR frames."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2

from rfseg_ros.arrays import Array
from rfseg_ros.errors import BAD_ENCODING, FrameError, InputError
from rfseg_ros.images import encodings
from rfseg_ros.images.bit_depth import BitDepth
from rfseg_ros.images.reduced import JPEG_START, ReducedFrame, Size, decode_reduced
from rfseg_ros.settings import CameraSettings

SURVEYED_FRAMES = 16
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


class Decoder:
    """Of one camera. Given `least`, a method decodes only as much as gives that size.

    `survey` is called at the first 16-bit frame. It decodes some others, to settle the bit depth.
    """

    def __init__(
        self, settings: CameraSettings | None = None, survey: Callable[[], None] | None = None
    ) -> None:
        self.settings = settings or CameraSettings()
        if self.settings.encoding:
            encodings.layout_of(self.settings.encoding)
        self._survey = None if self.settings.bit_depth else survey
        self._depth = BitDepth(self.settings.bit_depth)
        self.depth: BitDepth | None = None
        """How the last frame was reduced to 8 bits, if it had 16."""

    @classmethod
    def of_files(cls, paths: Sequence[Path], settings: CameraSettings | None = None) -> "Decoder":
        def survey() -> None:
            for path in paths[:: -(-len(paths) // SURVEYED_FRAMES)]:
                with suppress(InputError):
                    decoder.file(path)

        decoder = cls(settings, survey if len(paths) > 1 else None)
        return decoder

    def message(self, message: Any, least: Size | None = None) -> ReducedFrame:
        """A sensor_msgs/Image or CompressedImage. The frame may share the message's memory."""
        if not hasattr(message, "encoding"):
            return self._compressed(message, least)
        encoding = self.settings.encoding or message.encoding
        pixels = self._to_bytes(encodings.raw_pixels(message, encoding), encoding)
        return ReducedFrame.whole(encodings.to_bgr(pixels, encoding, may_be_view=bool(least)))

    def file(self, path: Path, least: Size | None = None) -> ReducedFrame:
        """Upright, by its EXIF tag."""
        pixels, shape = self._unpack(path.read_bytes(), _AS_STORED, path, least, "")
        return ReducedFrame(self.pixels(pixels), shape)

    def pixels(self, pixels: Array, encoding: str = "") -> Array:
        """The grey or BGR pixels that a codec gives. Only an encoding tells a mosaic from grey."""
        encoding = self.settings.encoding or encoding
        if encoding and (pixels.ndim == 3 or not encodings.has_one_channel(encoding)):
            raise FrameError(BAD_ENCODING, f"the encoding {encoding} does not fit these pictures")
        encoding = encoding or ("mono8" if pixels.ndim == 2 else "bgr8")
        return encodings.to_bgr(self._to_bytes(pixels, encoding), encoding)

    def _compressed(self, message: Any, least: Size | None) -> ReducedFrame:
        mosaic = encodings.mosaic_in(message.format, is_overridden=bool(self.settings.encoding))
        data, name = bytes(message.data), f"a frame in format {message.format[:60]!r}"
        # Some OpenCVs would fill the missing rows with grey.
        if data.startswith(JPEG_START) and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN):
            raise InputError(f"{name} is cut short")
        # A mask must line up with the pixels as they were sent, whatever EXIF says.
        flags = _AS_STORED | cv2.IMREAD_IGNORE_ORIENTATION
        pixels, shape = self._unpack(data, flags, name, least, mosaic)
        return ReducedFrame(self.pixels(pixels, mosaic if pixels.ndim == 2 else ""), shape)

    def _unpack(
        self, data: bytes, flags: int, name: object, least: Size | None, mosaic: str
    ) -> ReducedFrame:
        """Reducing would blend a mosaic's colours."""
        return decode_reduced(
            data, flags, name, None if mosaic or self.settings.encoding else least
        )

    def _to_bytes(self, pixels: Array, encoding: str) -> Array:
        if pixels.dtype.kind != "u" or pixels.itemsize > 2:
            raise FrameError(BAD_ENCODING, f"{pixels.dtype} pixels are not a camera's")
        if pixels.itemsize == 1:
            self.depth = None
            return pixels
        if survey := self._survey:
            self._survey = None
            survey()
        self.depth = self._depth
        return self._depth.to_bytes(pixels, is_grey=encoding.lower().startswith("mono"))
