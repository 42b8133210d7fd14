"""Label an image, a folder of images or a video.

examples: rfseg segment photos -o masks            one PNG of class ids for each image
          rfseg segment photo.jpg -o mask.png
          rfseg segment drive.mp4 -o overlay.mp4   a video to look at
"""

import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError
from rfseg_ros.settings import DEFAULT_MODEL, AnytimeSettings, SegmenterSettings

if TYPE_CHECKING:
    from rfseg_ros import Model, Result
    from rfseg_ros.media.recording import Recording


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an image, a folder of images or a video")
    parser.add_argument(
        "-o", "--output", required=True, help="a folder, or a .png, .mp4 or .avi file"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")
    common.add_sequence_option(parser)
    common.add_settings(parser, SegmenterSettings, AnytimeSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import load_model
    from rfseg_ros.media.colouring import Palette
    from rfseg_ros.media.images import write_image
    from rfseg_ros.media.recording import VIDEO_CODECS, Recording, write_video

    recording, output = Recording(arguments.input), Path(arguments.output)
    to_folder = (
        output.is_dir() or arguments.output.endswith("/") or not output.suffix[1:2].isalpha()
    )
    model = load_model(arguments.model)
    segment = _segmenter(model, arguments, arguments.sequence or recording.is_video)
    old_files = _check_output(recording, output, to_folder, arguments.overwrite)
    frames = _read(recording)
    (output if to_folder else output.parent).mkdir(parents=True, exist_ok=True)
    if to_folder:
        for frame, name in zip(frames, recording.names(), strict=False):
            write_image(path := output / f"{name}.png", segment(frame).mask)
            old_files.discard(path)
        if old_files:
            _warn(f"{len(old_files)} older files remain among the masks, from {min(old_files)} on")
    elif output.suffix.lower() in VIDEO_CODECS:
        palette = Palette(model.classes)
        overlays = (palette.overlay(frame, segment(frame).mask) for frame in frames)
        write_video(output, overlays, recording.rate)
    else:
        [frame] = frames
        write_image(output, segment(frame).mask)
    print(f"Wrote {output}")


def _segmenter(
    model: "Model", arguments: Namespace, in_sequence: bool
) -> Callable[[Any], "Result"]:
    """The real-time one, or for a context model the anytime one's last result."""
    from rfseg_ros import AnytimeSegmenter, Segmenter

    if not model.is_realtime:
        anytime = AnytimeSegmenter(model, **common.chosen_settings(arguments, AnytimeSettings))
        return lambda frame: deque(anytime.refine(frame), maxlen=1).pop()
    settings = common.chosen_settings(arguments, SegmenterSettings)
    settings["propagation"] &= in_sequence
    return Segmenter(model, **settings).segment


def _read(recording: "Recording") -> Iterator[Any]:
    count = 0
    for frame in common.progress(recording, "labelling", recording.length):
        count += 1
        yield frame
    if count < recording.length:  # no error, since some containers only estimate their length
        _warn(f"{recording.path} ended after {count} of the {recording.length} frames it claims")


def _warn(message: str) -> None:
    print(f"rfseg: warning: {message}", file=sys.stderr)


def _check_output(
    recording: "Recording", output: Path, to_folder: bool, overwrite: bool
) -> set[Path]:
    """Returns the existing files that the output may replace."""
    from rfseg_ros.media.images import by_stem
    from rfseg_ros.media.recording import VIDEO_CODECS

    sources = {path.resolve() for path in [recording.path, *recording.images]}
    suffixes = [*VIDEO_CODECS, ".png"] if len(recording.images) == 1 else VIDEO_CODECS
    if not to_folder:
        if output.suffix.lower() not in suffixes:
            raise InputError(f"{output} must be a folder, an .mp4 or .avi, or a .png for one image")
        targets = [output]
    elif recording.is_video:
        targets = list(output.glob("[0-9]" * 6 + ".png"))
    else:
        targets = [output / f"{path.stem}.png" for path in by_stem(recording.images).values()]
    for target in output, *targets:
        if target.resolve() in sources:
            raise InputError(f"{target} is the input; choose another output")
    existing = set(filter(Path.exists, targets))
    if existing and not overwrite:
        raise InputError(f"{min(existing)} exists; pass --overwrite to replace it")
    return existing
