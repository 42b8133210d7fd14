"""Run the nodes, each in its own process, and draw what came out.

examples: rfseg demo                  train a model, and let it steer a simulated vehicle
          rfseg demo --scene flight   train a model, and let it find a place to land
          rfseg demo drive.mp4        stream your own frames through the street model

The ROS processes talk over shared memory, so nothing leaves this machine.
"""

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError
from rfseg_ros.setting_types import Setting
from rfseg_ros.settings import DEFAULT_MODEL

if TYPE_CHECKING:
    from rfseg_ros.labels import LabelClass
    from rfseg_ros.recordings.recording import Recording
    from rfseg_ros.ros.harness.records import Records

_RATE, _STREAMED_FRAMES = 30.0, 150
_FRAMES = Setting(
    "frames",
    _STREAMED_FRAMES,
    f"the most frames to send (default: {_STREAMED_FRAMES} of an input, or the whole scene)",
    limits=(2, 100_000),
)


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser, "a rendered scene")
    parser.add_argument(
        "--scene", choices=("drive", "flight"), help="what to simulate (default: drive)"
    )
    parser.add_argument("--model", help=f"{common.MODEL_HELP}, which an input defaults to")
    parser.add_argument("--frames", type=int, help=_FRAMES.description)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("demo-output"),
        help="the folder for demo.png and demo.mp4, which are replaced (default: %(default)s)",
    )


def run(arguments: Namespace) -> None:
    from rfseg_ros.ros.harness.runner import require_ros

    if arguments.frames is not None:
        _FRAMES.check(arguments.frames)
    if arguments.scene and arguments.input:
        raise InputError("give either an input or a --scene, not both")
    require_ros()
    picture, video = ((arguments.output / name).resolve() for name in ("demo.png", "demo.mp4"))
    if arguments.input and arguments.input.resolve() in (
        picture,
        video,
        arguments.output.resolve(),
    ):
        raise InputError(f"the demo would write over {arguments.input}; choose another --output")
    arguments.output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        if arguments.input:
            _stream(arguments, Path(scratch, "heard"), picture, video)
        elif arguments.scene == "flight":
            from rfseg_ros.cli.demo_flight import fly

            fly(arguments.model, arguments.frames, Path(scratch), picture, video)
        else:
            from rfseg_ros.cli.demo_drive import drive

            drive(arguments.model, arguments.frames, Path(scratch), picture, video)
    print(f"Look at {picture} and {video.name}")


def _stream(arguments: Namespace, heard: Path, picture: Path, video: Path) -> None:
    from rfseg_ros import load_model
    from rfseg_ros.ros.harness.records import Records
    from rfseg_ros.ros.harness.runner import Stream, nodes_for, run_harness

    recording = common.open_recording(arguments)
    count = sum(1 for _ in islice(recording, arguments.frames or _STREAMED_FRAMES))
    model = arguments.model or DEFAULT_MODEL
    common.state_terms(model, loaded := load_model(model))
    recording.checks.model_in_colour = loaded.in_colour
    print(f"Streaming {count} frames at {_RATE:.0f} Hz through the nodes")
    stream = Stream(
        arguments.input, arguments.topic, arguments.bit_depth, arguments.encoding, _RATE, count
    )
    common.print_measurements(run_harness(nodes_for(model), stream, heard, keep_masks=True))
    _draw(recording, Records(heard), loaded.classes, picture, video)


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
