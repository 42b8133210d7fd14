"""Label every frame of a bag, a video, a folder of images or one image.

examples: rfseg segment photos -o masks              one PNG of class ids for each frame
          rfseg segment photo.jpg -o mask.png
          rfseg segment photo.jpg -o overlay.jpg     a picture to look at
          rfseg segment drive.mp4 -o overlay.mp4     a video to look at
          rfseg segment my_bag -o masks.mcap         a bag with the nodes' topics
"""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError, warn
from rfseg_ros.progress import with_bar
from rfseg_ros.settings import DEFAULT_MODEL, AnytimeSettings, IgnoreSettings, SegmenterSettings

if TYPE_CHECKING:
    from rfseg_ros import Model, Result
    from rfseg_ros.images.ignore_mask import IgnoreMask
    from rfseg_ros.recordings.recording import RecordedFrame, Recording
    from rfseg_ros.segmentation.choice import AnySegmenter

    Labelled = Iterator[tuple[RecordedFrame, Any, Result]]

_MOST_SHRINKAGE = 12  # more than a camera of 20 megapixels needs
_STILLS, _VIDEOS = (".jpg", ".jpeg"), (".mp4", ".avi")


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser)
    parser.add_argument(
        "-o", "--output", required=True, help="a folder, or a .png, .jpg, .mp4, .avi or .mcap file"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    parser.add_argument(
        "--anytime", action="store_true", help="take the last anytime stage: slower, and better"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")
    common.add_sequence_option(parser)
    common.add_settings(parser, IgnoreSettings, SegmenterSettings, AnytimeSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import load_model
    from rfseg_ros.images.ignore_mask import IgnoreMask

    recording, output = common.open_recording(arguments), Path(arguments.output)
    to_folder = (
        output.is_dir() or arguments.output.endswith("/") or not output.suffix[1:2].isalpha()
    )
    suffix = "" if to_folder else output.suffix.lower()
    model, ignored = load_model(arguments.model), IgnoreMask(arguments.ignore_mask)
    recording.checks.model_in_colour = model.in_colour
    segmenter = _choose_segmenter(arguments, model, recording, ignored)
    is_overlay = suffix in _STILLS + _VIDEOS
    least = None if is_overlay else model.framing.least_size(model.grid)
    labelled = _one_ahead(_label(recording, segmenter, least))
    if Path(arguments.ignore_mask).expanduser().resolve() == output.resolve() and suffix:
        raise InputError(f"{output} is the ignore_mask; choose another output")
    replaced = _check_output(recording, output, suffix, arguments.overwrite)
    common.state_terms(arguments.model, model)
    (output if to_folder else output.parent).mkdir(parents=True, exist_ok=True)
    if is_overlay:
        _write_overlay(output, labelled, model, ignored, recording)
    elif suffix == ".mcap":
        _write_bag(output, labelled, model, ignored, arguments.min_confidence)
    else:
        _write_masks(output, labelled, ignored, replaced if to_folder else set())
    print(f"Wrote {output}")


def _choose_segmenter(
    arguments: Namespace, model: "Model", recording: "Recording", ignored: "IgnoreMask"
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
        ignored=ignored.where,
        **common.chosen_settings(arguments, SegmenterSettings, AnytimeSettings),
    )
    return segmenter


def _label(
    recording: "Recording", segmenter: "AnySegmenter", least: tuple[int, int] | None
) -> "Labelled":
    """Frames are decoded only as far as the size `least` needs, or else whole."""
    from rfseg_ros.grid.continuity import Origin
    from rfseg_ros.segmentation.result import FrameWarnings

    warnings, entries = FrameWarnings(), with_bar(recording.counted_entries(), "labelling")
    most_pixels = 0
    for entry, (frame, shape) in recording.read(entries, least):
        result = segmenter.best_result(frame, shape, Origin(entry.stamp))
        warnings.add(entry.name, result)
        most_pixels = max(most_pixels, result.mask.size)
        yield entry, frame, result
    warnings.warn()
    if own_size := segmenter.model.framing.least_size(segmenter.model.grid):
        shrinkage = math.sqrt(most_pixels / math.prod(own_size))
        if shrinkage > _MOST_SHRINKAGE:
            warn(
                f"an image was shrunk to 1/{shrinkage:.0f} of its width for labelling; if it is"
                " a mosaic, it needs a model that was trained with --scale"
            )


def _one_ahead(labelled: "Labelled") -> "Labelled":
    """Label the next frame on another thread while this one is written, which takes as long."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, labelled, None)
        while current := coming.result():
            coming = thread.submit(next, labelled, None)
            yield current


def _write_masks(
    output: Path, labelled: "Labelled", ignored: "IgnoreMask", earlier: set[Path]
) -> None:
    """The earlier masks go before the first new one comes, so a run that fails mixes none."""
    from rfseg_ros.cli.mask_files import write_mask

    to_folder = output.is_dir()
    for entry, _, result in labelled:
        while earlier:
            earlier.pop().unlink()
        write_mask(
            output / f"{entry.name}.png" if to_folder else output, ignored.unlabel(result.mask)
        )


def _write_overlay(
    path: Path, labelled: "Labelled", model: "Model", ignored: "IgnoreMask", recording: "Recording"
) -> None:
    from rfseg_ros.images.drawing import Palette
    from rfseg_ros.images.files import write_image

    palette = Palette(model.classes)
    overlays = (
        palette.with_legend(palette.overlay(frame, ignored.unlabel(result.mask)))
        for _, frame, result in labelled
    )
    if path.suffix.lower() in _STILLS:
        write_image(path, *overlays)
    else:
        from rfseg_ros.recordings.video_writer import write_video  # needs an extra

        write_video(path, overlays, recording.rate)


def _write_bag(
    path: Path, labelled: "Labelled", model: "Model", ignored: "IgnoreMask", threshold: float
) -> None:
    from rfseg_ros.recordings.bag_writer import writing_bag

    with writing_bag(path) as bag:
        for number, (entry, _, result) in enumerate(labelled):
            if not number:
                bag.write_classes("/segmentation/label_info", entry, model.classes, threshold)
            bag.write_image("/segmentation/mask", entry, ignored.unlabel(result.mask))
            bag.write_image("/segmentation/confidence", entry, ignored.zero(result.confidence))


def _check_output(recording: "Recording", output: Path, suffix: str, overwrite: bool) -> set[Path]:
    """Returns the existing files that the output replaces. A folder has no `suffix`."""
    from rfseg_ros.cli import mask_files
    from rfseg_ros.images.files import by_stem

    is_one_image = not recording.is_sequence and recording.length == 1
    if suffix not in ("", ".mcap", *_VIDEOS) and not (
        is_one_image and suffix in (".png", *_STILLS)
    ):
        raise InputError(
            f"{output} must be a folder, an .mp4, .avi or .mcap, or a .png or .jpg for one image"
        )
    if suffix:
        targets = [output]
    elif recording.is_sequence:
        targets = list(output.glob("[0-9]" * 6 + "*.png"))
    else:
        targets = [output / f"{path.stem}.png" for path in by_stem(recording.files).values()]
    if not suffix:
        targets += mask_files.earlier_masks(output)
    recording.check_outputs(output, *targets)
    if suffix in ("", ".png"):
        mask_files.check_is_no_label_folder(output.parent if suffix else output)
        mask_files.check_are_ours(targets)
    return common.check_replaceable(targets, overwrite)
