"""Stream frames through both nodes, with a player and a subscriber, and draw what came out.

examples: rfseg demo             render a drive, train on part of it and stream the rest
          rfseg demo drive.mp4   stream your own frames through the street model

The four ROS processes talk over shared memory, so nothing leaves this machine.
"""

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from rfseg_ros.cli import common
from rfseg_ros.cli.scores import describe_accuracy
from rfseg_ros.progress import with_bar
from rfseg_ros.settings import DEFAULT_MODEL, Setting

if TYPE_CHECKING:
    from rfseg_ros.labels import LabelClass
    from rfseg_ros.recordings.recording import Recording
    from rfseg_ros.ros.harness.records import Records

_RATE = 30.0
_FRAMES = Setting("frames", 150, "the most frames to stream", limits=(2, 100_000))
_TRAINING_DISTANCES = range(0, 400, 10)  # metres
_STREAM_START = 550  # beyond all that the training frames can see
_METRES_A_FRAME = 0.3


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser, "a rendered drive")
    parser.add_argument("--model", help=f"{common.MODEL_HELP}, which an input defaults to")
    parser.add_argument("--frames", type=int, default=_FRAMES.default, help=_FRAMES.description)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("demo-output"),
        help="the folder for demo.png and demo.mp4, which are replaced (default: %(default)s)",
    )


def run(arguments: Namespace) -> None:
    from rfseg_ros import InputError, load_model
    from rfseg_ros.recordings.opening import open_recording
    from rfseg_ros.ros.harness.records import Records
    from rfseg_ros.ros.harness.runner import Stream, nodes_for, require_ros, run_harness

    _FRAMES.check(arguments.frames)
    require_ros()
    outputs = [(arguments.output / name).resolve() for name in ("demo.png", "demo.mp4")]
    if arguments.input and arguments.input.resolve() in (*outputs, arguments.output.resolve()):
        raise InputError(f"the demo would write over {arguments.input}; choose another --output")
    arguments.output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as temporary:
        scratch, heard = Path(temporary), Path(temporary, "heard")
        source = arguments.input or _render(scratch / "stream", arguments.frames)
        recording = open_recording(source, arguments.topic, common.camera_settings(arguments))
        count = sum(1 for _ in islice(recording, arguments.frames))
        model = arguments.model or (DEFAULT_MODEL if arguments.input else _train(scratch))
        common.state_terms(model, loaded := load_model(model))
        recording.checks.model_in_colour = loaded.in_colour
        print(f"Streaming {count} frames at {_RATE:.0f} Hz through the nodes")
        stream = Stream(
            source, arguments.topic, arguments.bit_depth, arguments.encoding, _RATE, count
        )
        common.print_measurements(run_harness(nodes_for(model), stream, heard, keep_masks=True))
        if not arguments.input and not arguments.model:
            _score(scratch / "stream", Records(heard))
        _draw(recording, Records(heard), loaded.classes, *outputs)
    print(f"Look at {outputs[0]} and {outputs[1].name}")


def _render(folder: Path, count: int) -> Path:
    from rfseg_ros.datasets.synthetic_street import SyntheticStreet

    print("The scene is rendered, and far easier than a real street. Give an input to use yours.")
    distances = [_STREAM_START + index * _METRES_A_FRAME for index in range(count)]
    SyntheticStreet().save(folder, with_bar(distances, "rendering"))
    return folder / "images"


def _train(scratch: Path) -> str:
    from rfseg_ros import save_model, train
    from rfseg_ros.datasets.synthetic_street import SyntheticStreet

    print(f"Training on {len(_TRAINING_DISTANCES)} frames from an earlier part of the drive")
    SyntheticStreet().save(scratch / "training", _TRAINING_DISTANCES)
    trained = train(scratch / "training", stages=5, trees=16, holdout=False, progress=with_bar)
    save_model(trained.model, scratch / "model.npz")
    return str(scratch / "model.npz")


def _score(folder: Path, records: "Records") -> None:
    from rfseg_ros.datasets.dataset import open_dataset
    from rfseg_ros.evaluation.metrics import score_masks
    from rfseg_ros.ros.harness.records import BEST, MASK

    dataset = open_dataset(folder)
    classes = dataset.labelmap.classes
    for topic in MASK, BEST:
        pairs = records.with_masks((labels for _, labels in dataset), topic)
        scores = describe_accuracy(score_masks(pairs, classes))
        print(f"{topic} on the rendered frames: {scores}")


def _draw(
    recording: "Recording",
    records: "Records",
    classes: "tuple[LabelClass, ...]",
    picture: Path,
    video: Path,
) -> None:
    from rfseg_ros.images.drawing import Palette, montage
    from rfseg_ros.images.files import write_image
    from rfseg_ros.recordings.video_writer import write_video
    from rfseg_ros.ros.harness.records import BEST, MASK, REFINEMENTS

    palette = Palette(classes)
    number, arrivals = records.best_kept_frame()
    tiles = {"camera": next(islice(recording, number, None))}
    for topic, arrival in arrivals:
        name = f"anytime stage {arrival.ordinal}" if topic == REFINEMENTS else "real time"
        mask = records.mask(topic, number, arrival.ordinal)
        tiles[f"{name}, after {arrival.latency * 1e3:.1f} ms"] = palette.colour(mask)
    write_image(picture, montage(tiles))
    topic = MASK if records.arrivals(MASK) else BEST
    overlays = (palette.overlay(*pair) for pair in records.with_masks(recording, topic))
    write_video(video, overlays, _RATE)
