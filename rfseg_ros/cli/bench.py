"""Time both segmenters on this machine, on one thread and a recording's first 100 frames.

examples: rfseg bench
          rfseg bench drive.mp4 --rival small_cnn.onnx --node
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from rfseg_ros.cli import common
from rfseg_ros.progress import with_bar
from rfseg_ros.setting_types import Setting
from rfseg_ros.settings import DEFAULT_MODEL

if TYPE_CHECKING:
    from rfseg_ros import Model

_FRAMES = 100
_RENDERED_FRAMES = 30
_NODE_RATE = 30.0
_ANYTIME_RATES = 5.0, 30.0, 120.0
_SECONDS_A_NODE_PASS = 3
_PASSES = Setting("passes", 10, "how often to go through the frames", limits=(1, 1000))
_VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no propagation": {"propagation": False},
    "no quadtree": {"quadtree": False},
    "neither": {"propagation": False, "quadtree": False},
}
_CASCADE_VARIANTS: dict[str, dict[str, Any]] = {
    **{f"preset {name}": {"preset": name} for name in ("fast", "accurate")},
    **{f"stages {count}": {"stages": count} for count in (1, 3)},
}


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser, "a rendered 960x720 drive")
    parser.add_argument("--model", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    parser.add_argument(
        "--rival", type=Path, action="append", default=[], help="an ONNX network to time as well"
    )
    parser.add_argument(
        "--node", action="store_true", help="also time the ROS nodes, beside one that only echoes"
    )
    parser.add_argument("--passes", type=int, default=_PASSES.default, help=_PASSES.description)
    common.add_json_option(parser)


def run(arguments: Namespace) -> None:
    from rfseg_ros.datasets.synthetic_street import SyntheticStreet

    _PASSES.check(arguments.passes)
    with TemporaryDirectory() as scratch:
        source = arguments.input or Path(scratch, "images")
        if not arguments.input:
            distances = [index / 3 for index in range(_RENDERED_FRAMES)]
            SyntheticStreet(960, 720).save(Path(scratch), distances)
        report = _time_library(source, arguments)
        if arguments.node:
            report["nodes"] = _time_nodes(source, Path(scratch), arguments)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report)


def _time_library(source: Path, arguments: Namespace) -> dict[str, Any]:
    from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
    from rfseg_ros.evaluation.timing import OnnxRival, time_at_rate, time_side_by_side, time_steps
    from rfseg_ros.recordings.opening import open_recording

    model = load_model(arguments.model)
    if not arguments.json:
        common.state_terms(arguments.model, model)
    rivals = {path.name: OnnxRival(path) for path in arguments.rival}
    frames = list(
        islice(open_recording(source, arguments.topic, common.camera_settings(arguments)), _FRAMES)
    )
    candidates = _realtime_candidates(model, frames) if model.is_realtime else {}
    if model.refinements:
        candidates["anytime stage"] = AnytimeSegmenter(model).refine
    candidates |= rivals
    times = time_side_by_side(candidates, frames, arguments.passes)
    for name in ["default"] * model.is_realtime + [*rivals]:
        times[f"{name}, at {_NODE_RATE:.0f} Hz"] = time_at_rate(
            candidates[name], frames, _NODE_RATE
        )
    steps = time_steps(Segmenter(model), frames * arguments.passes) if model.is_realtime else {}
    return {
        "input": str(arguments.input or "a rendered drive"),
        "frames": len(frames),
        "size": [frames[0].shape[1], frames[0].shape[0]],
        "frame_to_mask": times,
        "steps": steps,
    }


def _realtime_candidates(model: "Model", frames: list[Any]) -> dict[str, Callable[[Any], object]]:
    from rfseg_ros import Segmenter
    from rfseg_ros.evaluation.timing import extreme_footage

    def playing(loop: list[Any]) -> Callable[[Any], object]:
        # The blind check would answer noise at once, and hide the forest's worst case.
        segment, stream = Segmenter(model, blind_check=False).segment, cycle(loop)
        return lambda _: segment(next(stream))

    variants = _VARIANTS | (_CASCADE_VARIANTS if model.refinements else {})
    segmenter = Segmenter(model)
    return {
        **{name: Segmenter(model, **each).segment for name, each in variants.items()},
        "default, with confidence": lambda frame: segmenter.segment(frame).confidence,
        **{f"default, on {name}": playing(loop) for name, loop in extreme_footage(frames).items()},
    }


def _time_nodes(source: Path, scratch: Path, arguments: Namespace) -> dict[str, Any]:
    from rfseg_ros.ros.harness.runner import ECHO_NODE, Stream, nodes_for, run_harness

    measurements = []
    for node in nodes_for(arguments.model):
        if node.name == "anytime_node":
            measurements += [
                (node._replace(name=f"anytime at {hz:.0f} Hz"), hz) for hz in _ANYTIME_RATES
            ]
        else:
            measurements += [(node, _NODE_RATE), (ECHO_NODE, _NODE_RATE)]
    report: dict[str, Any] = {}
    for node, rate in with_bar(measurements, "timing nodes"):
        count = round(arguments.passes * _SECONDS_A_NODE_PASS * rate)
        stream = Stream(
            source, arguments.topic, arguments.bit_depth, arguments.encoding, rate, count, _FRAMES
        )
        report |= run_harness([node], stream, scratch / node.name)
    return report


def _print_report(report: dict[str, Any]) -> None:
    width, height = report["size"]
    print(f"{report['frames']} frames of {width}x{height} from {report['input']}")
    for key, title in ("frame_to_mask", "frame to mask"), ("steps", "step"):
        rows = [
            (name, *(f"{ms:.3f}" for ms in each.values())) for name, each in report[key].items()
        ]
        if rows:
            print()
            common.print_table([(title, "mean ms", "p50 ms", "p99 ms"), *rows])
    if "nodes" in report:
        print()
        common.print_measurements(report["nodes"])
