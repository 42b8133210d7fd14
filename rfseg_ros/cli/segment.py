"""Label every frame of a bag, a video, a folder of images or one image.

examples: rfseg segment photos -o masks              one PNG of class ids for each frame
          rfseg segment photo.jpg -o mask.png
          rfseg segment drive.mp4 -o overlay.mp4     a video to look at
          rfseg segment my_bag -o masks.mcap         a bag with the nodes' topics
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError, warn
from rfseg_ros.progress import with_bar
from rfseg_ros.settings import DEFAULT_MODEL, AnytimeSettings, SegmenterSettings

if TYPE_CHECKING:
    from rfseg_ros import Model, Result
    from rfseg_ros.recordings.recording import RecordedFrame, Recording
    from rfseg_ros.segmentation.choice import AnySegmenter

    Labelled = Iterator[tuple[RecordedFrame, Any, Result]]


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser)
    parser.add_argument(
        "-o", "--output", required=True, help="a folder, or a .png, .mp4, .avi or .mcap file"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    parser.add_argument(
        "--anytime", action="store_true", help="take the last anytime stage: slower, and better"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")
    common.add_sequence_option(parser)
    common.add_settings(parser, SegmenterSettings, AnytimeSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import load_model
    from rfseg_ros.images.drawing import Palette
    from rfseg_ros.images.files import write_image
    from rfseg_ros.recordings.video import VIDEO_CODECS, write_video

    recording, output = common.open_recording(arguments), Path(arguments.output)
    to_folder = (
        output.is_dir() or arguments.output.endswith("/") or not output.suffix[1:2].isalpha()
    )
    model = load_model(arguments.model)
    segmenter = _choose_segmenter(arguments, model, recording)
    to_video = not to_folder and output.suffix.lower() in VIDEO_CODECS
    labelled = _one_ahead(
        _label(recording, segmenter, None if to_video else model.grid.working_size)
    )
    old_files = _check_output(recording, output, to_folder, arguments.overwrite)
    common.state_terms(arguments.model, model)
    (output if to_folder else output.parent).mkdir(parents=True, exist_ok=True)
    if to_folder:
        for entry, _, result in labelled:
            write_image(path := output / f"{entry.name}.png", result.mask)
            old_files.discard(path)
        if old_files:
            warn(f"{len(old_files)} older files remain among the masks, from {min(old_files)} on")
    elif output.suffix.lower() == ".mcap":
        _write_bag(output, labelled, model, arguments.min_confidence)
    elif output.suffix.lower() == ".png":
        [(_, _, result)] = labelled
        write_image(output, result.mask)
    else:
        palette = Palette(model.classes)
        overlays = (palette.overlay(frame, result.mask) for _, frame, result in labelled)
        write_video(output, map(palette.with_legend, overlays), recording.rate)
    print(f"Wrote {output}")


def _choose_segmenter(
    arguments: Namespace, model: "Model", recording: "Recording"
) -> "AnySegmenter":
    from rfseg_ros.segmentation.choice import choose_segmenters

    if arguments.anytime and not model.refinements:
        raise InputError("a quadtree model makes one mask of a frame, so --anytime does not apply")
    if arguments.sequence and (arguments.anytime or not model.is_realtime):
        raise InputError("--sequence does not apply to anytime masks, which reuse no labels")
    [segmenter] = choose_segmenters(
        model,
        "best" if arguments.anytime else "quickest",
        sequence=arguments.sequence or recording.is_sequence,
        **common.chosen_settings(arguments, SegmenterSettings, AnytimeSettings),
    )
    return segmenter


def _label(
    recording: "Recording", segmenter: "AnySegmenter", least: tuple[int, int] | None
) -> "Labelled":
    """Frames are decoded only as far as the size `least` needs, or else whole."""
    from rfseg_ros.grid.propagation import Origin
    from rfseg_ros.images.reduced import ReducedFrame
    from rfseg_ros.segmentation.result import BlindFrames

    def read(entry: "RecordedFrame") -> ReducedFrame:
        return entry.decode_reduced(least) if least else ReducedFrame.whole(entry.decode())

    blind, entries = BlindFrames(), with_bar(recording.entries(), "labelling", recording.length)
    for entry, (frame, shape) in recording.read(entries, read):
        result = segmenter.best_result(frame, shape, Origin(entry.stamp))
        blind.add(entry.name, result)
        yield entry, frame, result
    blind.warn()


def _one_ahead(labelled: "Labelled") -> "Labelled":
    """Label the next frame on another thread while this one is written, which takes as long."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, labelled, None)
        while current := coming.result():
            coming = thread.submit(next, labelled, None)
            yield current


def _write_bag(path: Path, labelled: "Labelled", model: "Model", threshold: float) -> None:
    from rfseg_ros.recordings.bag_writer import writing_bag

    with writing_bag(path) as bag:
        for number, (entry, _, result) in enumerate(labelled):
            if not number:
                bag.write_classes("/segmentation/label_info", entry, model.classes, threshold)
            bag.write_image("/segmentation/mask", entry, result.mask)
            bag.write_image("/segmentation/confidence", entry, result.confidence)


def _check_output(
    recording: "Recording", output: Path, to_folder: bool, overwrite: bool
) -> set[Path]:
    """Returns the existing files that the output may replace."""
    from rfseg_ros.images.files import by_stem
    from rfseg_ros.recordings.video import VIDEO_CODECS

    is_one_image = not recording.is_sequence and recording.length == 1
    if not to_folder:
        if output.suffix.lower() not in [*VIDEO_CODECS, ".mcap", *[".png"] * is_one_image]:
            raise InputError(
                f"{output} must be a folder, an .mp4, .avi or .mcap, or a .png for one image"
            )
        targets = [output]
    elif recording.is_sequence:
        targets = list(output.glob("[0-9]" * 6 + "*.png"))
    else:
        targets = [output / f"{path.stem}.png" for path in by_stem(recording.files).values()]
    recording.check_outputs(output, *targets)
    return common.check_replaceable(targets, overwrite)
