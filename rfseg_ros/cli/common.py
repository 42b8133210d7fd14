"""Options and output that several subcommands share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rfseg_ros import files
from rfseg_ros.errors import InputError
from rfseg_ros.setting_types import Settings, settings_in
from rfseg_ros.settings import DEFAULT_MODEL, DEFAULT_TEACHER, CameraSettings

if TYPE_CHECKING:
    from rfseg_ros import Model
    from rfseg_ros.recordings.recording import Recording

MODEL_HELP = f"a model file, or a bundled one such as {DEFAULT_MODEL} or trail"
TEACHER_HELP = f"a model of the Hugging Face hub, or a folder with one (default: {DEFAULT_TEACHER})"


def add_settings(parser: ArgumentParser, *groups: type[Settings]) -> None:
    for name, default, description, _, choices, *_ in settings_in(*groups):
        kind: dict[str, Any] = (
            {"choices": choices}
            if choices
            else {"type": type(default), "metavar": "TEXT" if default == "" else "N"}
        )
        if isinstance(default, bool):
            kind = {"action": BooleanOptionalAction}
        text = description if default == "" else f"{description} (default: %(default)s)"
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=text, **kind)


def chosen_settings(arguments: Namespace, *groups: type[Settings]) -> dict[str, Any]:
    return {each.name: getattr(arguments, each.name) for each in settings_in(*groups)}


def state_terms(name: str, model: "Model") -> None:
    from rfseg_ros.forests.model_file import describe_use

    if model.notes:
        print(describe_use(name, model))


def add_recording(parser: ArgumentParser, otherwise: str = "") -> None:
    """The input is optional if `otherwise` says what stands in for it."""
    text = "a bag, a video, a folder of images or an image"
    optional: dict[str, Any] = {"nargs": "?"} if otherwise else {}
    text += f" (default: {otherwise})" if otherwise else ""
    parser.add_argument("input", type=Path, help=text, **optional)
    add_topic(parser)
    add_settings(parser, CameraSettings)


def add_topic(parser: ArgumentParser) -> None:
    parser.add_argument("--topic", default="", help="a bag's image topic, if it has several")


def camera_settings(arguments: Namespace) -> CameraSettings:
    return CameraSettings(**chosen_settings(arguments, CameraSettings))


def open_recording(arguments: Namespace) -> "Recording":
    from rfseg_ros.recordings import opening

    return opening.open_recording(arguments.input, arguments.topic, camera_settings(arguments))


def add_sequence_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sequence",
        action="store_true",
        help="the images are consecutive frames, so labels may propagate between them",
    )


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")


def check_output_file(path: Path, suffixes: Sequence[str], overwrite: bool) -> None:
    files.check_output_file(path, suffixes)
    check_replaceable([path], overwrite)


def check_replaceable(paths: Iterable[Path], overwrite: bool) -> set[Path]:
    """Returns those that exist."""
    existing = set(filter(Path.exists, paths))
    if existing and not overwrite:
        raise InputError(f"{min(existing)} exists; pass --overwrite to replace it")
    return existing


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Align the first column left and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")


def print_measurements(measurements: dict[str, dict[str, float]]) -> None:
    lines = {
        "answered": ("answered", "{answered} of {sent}"),
        "rate_hz": ("rate", "{rate_hz:.1f} Hz"),
        "stages": ("stages reached", "{stages:.1f}"),
        "first_p50_ms": ("first mask p50 / p99", "{first_p50_ms:.1f} / {first_p99_ms:.1f} ms"),
        "p50_ms": ("latency p50 / p99", "{p50_ms:.1f} / {p99_ms:.1f} ms"),
        "stop_max_ms": (
            "slowest stop of a second, p50 / max",
            "{stop_typical_ms:.1f} / {stop_max_ms:.1f} ms",
        ),
        "cpu_ms": ("CPU a frame", "{cpu_ms:.2f} ms"),
        "peak_mb": ("peak memory", "{peak_mb:.0f} MB"),
        "ready_s": ("ready in", "{ready_s:.1f} s"),
    }
    rows = [
        (
            title,
            *(
                text.format_map(measurement) if key in measurement else "-"
                for measurement in measurements.values()
            ),
        )
        for key, (title, text) in lines.items()
        if any(key in measurement for measurement in measurements.values())
    ]
    print_table([("", *measurements), *rows])
