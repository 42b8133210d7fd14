"""Pick frames of a recording to label.

examples: rfseg extract flight.mcap -o frames -n 20          varied frames
          rfseg extract flight.mcap -o more --model my.npz   those that a model is least sure of
          rfseg extract flight.mcap -o more --model my.npz --predictions
"""

import zlib
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError, warn
from rfseg_ros.progress import with_bar
from rfseg_ros.setting_types import Setting

if TYPE_CHECKING:
    from rfseg_ros import Model

_COUNT = Setting("count", 20, "how many frames to pick (default: %(default)s)", limits=(1, 1000))
_PREDICTIONS, _LABELS = "predictions.zip", "cvat_labels.json"


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="the folder to whose images/ they are added",
    )
    parser.add_argument("-n", "--count", type=int, default=_COUNT.default, help=_COUNT.description)
    parser.add_argument("--model", help=f"pick what it is least sure of; {common.MODEL_HELP}")
    parser.add_argument(
        "--predictions",
        action="store_true",
        help=f"also write the model's masks as {_PREDICTIONS}, for CVAT to import",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier predictions")


def run(arguments: Namespace) -> None:
    from rfseg_ros import load_model
    from rfseg_ros.images.files import by_stem, read_image
    from rfseg_ros.images.marks import read_mark, write_marked
    from rfseg_ros.recordings import selection

    _COUNT.check(arguments.count)
    if arguments.predictions and not arguments.model:
        raise InputError("--predictions needs a --model")
    recording, folder = common.open_recording(arguments), arguments.output / "images"
    model = load_model(arguments.model) if arguments.model else None
    if not recording.is_sequence:
        by_stem(recording.files)
    recording.check_outputs(arguments.output, folder)
    extras = [arguments.output / name for name in (_PREDICTIONS, _LABELS)] * arguments.predictions
    common.check_replaceable(extras, arguments.overwrite)

    if model:
        common.state_terms(arguments.model, model)
        recording.checks.model_in_colour = model.in_colour
    entries = with_bar(recording.entries(), "looking", recording.length)
    candidates = selection.scan_frames(recording, entries, _uncertainty(model) if model else None)
    # Two flights of one name must not share frames' names, or labels would meet the wrong pictures.
    checksum = zlib.crc32(candidates[0].thumbnail.data)
    prefix = f"{recording.path.resolve().stem.lstrip('.')}_{checksum:08x}"
    places = {each.name: folder / f"{prefix}_{each.name}.png" for each in candidates}
    # A frame may have come by another way, as from one file of this bag.
    marks = {each.name: b"frame %08x" % zlib.crc32(each.thumbnail.data) for each in candidates}
    present = set(map(read_mark, folder.glob("*.png")))
    had = {name for name, path in places.items() if marks[name] in present or path.exists()}
    pick = selection.select_uncertain if model else selection.select_core_set
    paths = {name: places[name] for name in pick(candidates, arguments.count, had)}
    if not paths:
        raise InputError(f"{folder} has every frame of {recording.path} already")
    if len(paths) < arguments.count:
        warn(f"{recording.path} has only {len(paths)} new frames")

    folder.mkdir(parents=True, exist_ok=True)
    for entry in with_bar(recording.entries(), "saving", recording.length):
        if entry.name in paths:
            write_marked(paths[entry.name], entry.decode(None).frame, marks[entry.name])
    print(f"Wrote {len(paths)} frames to {folder}")
    if model and extras:
        _predict(model, ((path.stem, read_image(path)) for path in paths.values()), *extras)
        print(f"Wrote {extras[0]} and {extras[1].name}")


def _uncertainty(model: "Model") -> Callable[[Any], float]:
    """Without the blind check, under which a lens cap would be the most uncertain of all."""
    from rfseg_ros.segmentation.choice import choose_segmenters

    [segmenter] = choose_segmenters(model, "quickest", blind_check=False)
    return lambda frame: 255 - float(segmenter.best_result(frame).confidence[::4, ::4].mean())


def _predict(model: "Model", images: Iterable[tuple[str, Any]], masks: Path, labels: Path) -> None:
    from rfseg_ros.datasets import cvat
    from rfseg_ros.segmentation.choice import choose_segmenters

    [segmenter] = choose_segmenters(model, "best")
    with cvat.writing_masks(masks, model.classes) as add:
        for stem, image in images:
            add(stem, segmenter.best_result(image).mask)
    cvat.write_labels(labels, model.classes)
