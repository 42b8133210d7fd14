"""Label an image, a folder of images or a video.

examples: rfseg segment photos -o masks            one PNG of class ids for each image
          rfseg segment photo.jpg -o mask.png
          rfseg segment drive.mp4 -o overlay.mp4   a video to look at
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError
from rfseg_ros.settings import DEFAULT_MODEL, SegmenterSettings

if TYPE_CHECKING:
    from rfseg_ros.media.recording import Recording


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an image, a folder of images or a video")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a folder, or a .png, .mp4 or .avi file"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")
    common.add_sequence_option(parser)
    common.add_settings(parser, SegmenterSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import Segmenter, load_model
    from rfseg_ros.media.colouring import Palette
    from rfseg_ros.media.images import write_image
    from rfseg_ros.media.recording import VIDEO_CODECS, Recording, write_video

    recording, output = Recording(arguments.input), arguments.output
    settings = common.chosen_settings(arguments, SegmenterSettings)
    settings["propagation"] &= arguments.sequence or recording.is_video
    segmenter = Segmenter(load_model(arguments.model), **settings)
    _check_output(recording, output, arguments.overwrite)
    frames = common.progress(recording, "labelling", recording.length)
    output.parent.mkdir(parents=True, exist_ok=True)
    if _is_folder(output):
        output.mkdir(exist_ok=True)
        for frame, name in zip(frames, recording.names(), strict=False):
            write_image(output / f"{name}.png", segmenter.segment(frame).mask)
    elif output.suffix.lower() in VIDEO_CODECS:
        palette = Palette(segmenter.model.classes)
        overlays = (palette.overlay(frame, segmenter.segment(frame).mask) for frame in frames)
        write_video(output, overlays, recording.rate)
    else:
        [frame] = frames
        write_image(output, segmenter.segment(frame).mask)
    print(f"Wrote {output}")


def _is_folder(output: Path) -> bool:
    return output.is_dir() or not output.suffix[1:2].isalpha()  # run_1.5 is a folder


def _check_output(recording: "Recording", output: Path, overwrite: bool) -> None:
    from rfseg_ros.media.images import by_stem
    from rfseg_ros.media.recording import VIDEO_CODECS

    sources = {path.resolve() for path in [recording.path, *recording.images]}
    suffixes = [*VIDEO_CODECS, ".png"] if len(recording.images) == 1 else VIDEO_CODECS
    if not _is_folder(output):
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
    if not overwrite and (existing := next(filter(Path.exists, targets), None)):
        raise InputError(f"{existing} exists; pass --overwrite to replace it")
