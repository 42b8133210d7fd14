"""Video that a bag holds as one packet a message."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import av

from rfseg_ros.errors import InputError
from rfseg_ros.images.decoder import Decoder
from rfseg_ros.images.reduced import ReducedFrame, Size
from rfseg_ros.recordings.recording import RecordedFrame
from rfseg_ros.recordings.video import FrameConverter

_DECODERS = {"H.264": "h264", "H.265": "hevc", "AV1": "libdav1d", "VP9": "vp9"}
_LONGEST_DELAY = 64  # packets; a codec reorders at most 16


def decode_stream(
    messages: Iterable[tuple[RecordedFrame, Any]], codec: str, decoder: Decoder
) -> Iterator[RecordedFrame]:
    """Each frame under the header of the message that held it. Those that held none are bad."""
    context: Any = av.CodecContext.create(_DECODERS[codec], "r")
    convert = FrameConverter(decoder)
    numbers: Iterator[int] | None = None
    waiting: dict[int, RecordedFrame] = {}

    def refuse(_: Size | None) -> ReducedFrame:
        raise InputError(f"its {codec} packet gives no picture, as before the first key frame")

    def decode(packet: Any) -> Iterator[RecordedFrame]:
        nonlocal numbers
        with suppress(av.FFmpegError):
            for frame in context.decode(packet):
                if frame.key_frame:  # until the first, some decoders make grey pictures
                    numbers = numbers or count(frame.pts or 0)
                if numbers and (entry := waiting.pop(frame.pts, None)):
                    # Numbered in time, as packets may come out of order.
                    yield entry._replace(name=f"{next(numbers):06}", decode=partial(convert, frame))

    for number, (entry, content) in enumerate(messages):
        waiting[number] = entry
        if content is not None and len(content.data):  # an empty packet would end the stream
            packet = av.Packet(content.data.tobytes())
            packet.pts = number
            yield from decode(packet)
        if lost := waiting.pop(number - _LONGEST_DELAY, None):
            yield lost._replace(decode=refuse)
    yield from decode(None)
    yield from (entry._replace(decode=refuse) for entry in waiting.values())
