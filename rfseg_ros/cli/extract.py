"""Pick frames of a recording to label.

examples: rfseg extract flight.mcap -o field -n 5               varied frames
          rfseg extract flight.mcap -o field --teacher --labelme   those that the teacher doubts
          rfseg extract flight.mcap -o more --model my.npz --predictions
"""

import zlib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rfseg_ros.cli import common, dataset_options
from rfseg_ros.errors import InputError, warn
from rfseg_ros.progress import with_bar
from rfseg_ros.setting_types import Setting
from rfseg_ros.settings import DEFAULT_TEACHER

if TYPE_CHECKING:
    from rfseg_ros.training.active_learning import Predictor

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
    judge = parser.add_mutually_exclusive_group()
    judge.add_argument(
        "--model", help=f"pick what it is least sure of or has never seen; {common.MODEL_HELP}"
    )
    judge.add_argument(
        "--teacher",
        nargs="?",
        const=DEFAULT_TEACHER,
        metavar="NAME_OR_FOLDER",
        help=f"pick what it is least sure of, given the labels so far; {common.TEACHER_HELP}",
    )
    parser.add_argument(
        "--dataset", type=Path, help="the labels for --teacher (default: those in the output)"
    )
    dataset_options.add_unpainted(parser)
    parser.add_argument(
        "--predictions",
        action="store_true",
        help=f"also write the predicted masks as {_PREDICTIONS}, for CVAT to import",
    )
    parser.add_argument(
        "--labelme",
        action="store_true",
        help="also write the predicted masks beside the images, as polygons for labelme",
    )
    parser.add_argument("--overwrite", action="store_true", help=f"replace {_PREDICTIONS}")


def run(arguments: Namespace) -> None:
    from rfseg_ros.images.files import by_stem
    from rfseg_ros.images.marks import read_mark, write_marked
    from rfseg_ros.recordings import selection

    _check_options(arguments)
    recording, folder = common.open_recording(arguments), arguments.output / "images"
    if not recording.is_sequence:
        by_stem(recording.files)
    recording.check_outputs(arguments.output, folder)
    if arguments.predictions:
        for_cvat = [arguments.output / name for name in (_PREDICTIONS, _LABELS)]
        common.check_replaceable(for_cvat, arguments.overwrite)

    predictor = _load_predictor(arguments)
    if predictor:
        candidates = predictor.scan(recording, with_bar)
    else:
        candidates = selection.scan_frames(recording, with_bar)
    # Two flights of one name must not share frames' names, or labels would meet the wrong pictures.
    checksum = zlib.crc32(candidates[0].thumbnail.data)
    prefix = f"{recording.path.resolve().stem.lstrip('.')}_{checksum:08x}"
    places = {each.name: folder / f"{prefix}_{each.name}.png" for each in candidates}
    # A frame may have come by another way, as from one file of this bag.
    marks = {each.name: b"frame %08x" % zlib.crc32(each.thumbnail.data) for each in candidates}
    present = set(map(read_mark, folder.glob("*.png")))
    had = {name for name, path in places.items() if marks[name] in present or path.exists()}
    pick = selection.select_uncertain if predictor else selection.select_core_set
    paths = {name: places[name] for name in pick(candidates, arguments.count, had)}
    if not paths:
        raise InputError(f"{folder} has every frame of {recording.path} already")
    if len(paths) < arguments.count:
        warn(f"{recording.path} has only {len(paths)} new frames")

    folder.mkdir(parents=True, exist_ok=True)
    for entry in with_bar(recording.counted_entries(), "saving"):
        if entry.name in paths:
            write_marked(paths[entry.name], entry.decode(None).frame, marks[entry.name])
    print(f"Wrote {len(paths)} frames to {folder}")
    if predictor and arguments.predictions:
        _write_for_cvat(predictor, list(paths.values()), *for_cvat)
    if predictor and arguments.labelme:
        _write_for_labelme(predictor, list(paths.values()))


def _check_options(arguments: Namespace) -> None:
    _COUNT.check(arguments.count)
    for option in "predictions", "labelme":
        if getattr(arguments, option) and not (arguments.model or arguments.teacher):
            raise InputError(f"--{option} needs a --model or --teacher")
    for option in "dataset", "unpainted":
        if getattr(arguments, option) and not arguments.teacher:
            raise InputError(f"--{option} needs --teacher")


def _load_predictor(arguments: Namespace) -> "Predictor | None":
    if not (arguments.model or arguments.teacher):
        return None
    from rfseg_ros import load_model
    from rfseg_ros.training.active_learning import ForestPredictor, TeacherPredictor

    if arguments.teacher:
        dataset, camera = arguments.dataset or arguments.output, common.camera_settings(arguments)
        if not dataset.exists():
            raise InputError(f"label some frames in {dataset} first, or name others with --dataset")
        return TeacherPredictor(arguments.teacher, dataset, arguments.unpainted, camera)
    common.state_terms(arguments.model, model := load_model(arguments.model))
    return ForestPredictor(model)


def _write_for_cvat(predictor: "Predictor", images: list[Path], masks: Path, labels: Path) -> None:
    from rfseg_ros.datasets import cvat
    from rfseg_ros.images.files import read_image

    with cvat.writing_masks(masks, predictor.classes) as add:
        for path in with_bar(images, "predicting"):
            add(path.stem, predictor.predict(read_image(path)))
    cvat.write_labels(labels, predictor.classes)
    print(f"Wrote {masks} and {labels.name}")


def _write_for_labelme(predictor: "Predictor", images: list[Path]) -> None:
    from rfseg_ros.datasets.predictions import write_prediction
    from rfseg_ros.images.files import read_image

    for path in with_bar(images, "predicting"):
        if (drawing := path.with_suffix(".json")).exists():  # its image had been deleted
            warn(f"{drawing} exists, and is kept")
        else:
            write_prediction(path, predictor.predict(read_image(path)), predictor.classes)
    print("Wrote their predictions. After any change, all of a prediction counts as your labels")
