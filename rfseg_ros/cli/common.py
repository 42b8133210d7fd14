"""Options and output that several subcommands share."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rfseg_ros import files
from rfseg_ros.errors import InputError, warn
from rfseg_ros.settings import (
    DEFAULT_MODEL,
    PROPAGATION_SETTINGS,
    AnytimeSettings,
    CameraSettings,
    SegmenterSettings,
    Settings,
    settings_in,
)

if TYPE_CHECKING:
    from rfseg_ros import Model, Result
    from rfseg_ros.media.dataset import Dataset
    from rfseg_ros.media.shots import Recording

Item = TypeVar("Item")
MODEL_HELP = f"a model file, or a bundled one: {DEFAULT_MODEL}, street-quadtree or street-context"


def add_settings(parser: ArgumentParser, *groups: type[Settings]) -> None:
    for name, default, description, _, choices, _ in settings_in(*groups):
        kind: dict[str, Any] = (
            {"choices": choices} if choices else {"type": type(default), "metavar": "N"}
        )
        if isinstance(default, bool):
            kind = {"action": BooleanOptionalAction}
        text = f"{description} (default: %(default)s)"
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=text, **kind)


def chosen_settings(arguments: Namespace, *groups: type[Settings]) -> dict[str, Any]:
    return {each.name: getattr(arguments, each.name) for each in settings_in(*groups)}


def refuse_unused(
    arguments: Namespace, unused: type[Settings], used: type[Settings], case: str
) -> None:
    """Refuse a changed option that only the unused group has.

    Switching a step off is no mistake where that step does not exist.
    """
    chosen = chosen_settings(arguments, unused)
    names = [
        each.name
        for each in unused.describe()
        if each not in used.describe() and chosen[each.name] is not False
    ]
    unused(**chosen).refuse_changed(names, case)


def check_mask_settings(arguments: Namespace, model: "Model", is_sequence: bool) -> None:
    """Refuse the options of a segmenter that cannot run the model, or of unused propagation."""
    if not model.is_realtime:
        refuse_unused(arguments, SegmenterSettings, AnytimeSettings, "to a context model")
    if not model.refinements:
        refuse_unused(arguments, AnytimeSettings, SegmenterSettings, "to a quadtree model")
    settings = SegmenterSettings(**chosen_settings(arguments, SegmenterSettings))
    if not is_sequence:
        case = "to unrelated images; pass --sequence if they are consecutive frames"
        settings.refuse_changed(PROPAGATION_SETTINGS, case)
    if not settings.propagation:
        settings.refuse_changed(PROPAGATION_SETTINGS, "with --no-propagation")
    if not settings.quadtree:
        settings.refuse_changed(["max_variance", "smallest_block"], "with --no-quadtree")


def state_terms(name: str, model: "Model") -> None:
    from rfseg_ros.forests.model_file import describe_use

    if model.notes:
        print(describe_use(name, model))


class BlindFrames:
    """Counts the results that lack a usable picture, for one warning at the end."""

    def __init__(self) -> None:
        self.count, self._first = 0, ""

    def add(self, name: str, result: "Result") -> None:
        if result.blindness:
            self.count += 1
            self._first = self._first or f"{name}, where {result.blindness}"

    def report(self) -> None:
        if self.count:
            warn(
                f"{self.count} frames are wholly or partly 255, as the camera was blind;"
                f" the first is {self._first}"
            )


def add_recording(parser: ArgumentParser, otherwise: str = "") -> None:
    """The input is optional if `otherwise` says what stands in for it."""
    text = "a bag, a video, a folder of images or an image"
    optional: dict[str, Any] = {"nargs": "?"} if otherwise else {}
    text += f" (default: {otherwise})" if otherwise else ""
    parser.add_argument("input", type=Path, help=text, **optional)
    parser.add_argument("--topic", default="", help="a bag's image topic, if it has several")
    add_settings(parser, CameraSettings)


def open_recording(arguments: Namespace) -> "Recording":
    from rfseg_ros.media import recording

    camera = CameraSettings(arguments.bit_depth)
    return recording.open_recording(arguments.input, arguments.topic, camera.bit_depth)


def add_dataset(parser: ArgumentParser, split_help: str) -> None:
    parser.add_argument(
        "dataset",
        type=Path,
        help="a folder from CVAT, labelme or Roboflow, or with images/, labels/ and labelmap.txt",
    )
    parser.add_argument("--split", help=split_help)
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="CLASS",
        help="treat this class as unlabeled; may be repeated",
    )


def report_strays(dataset: "Dataset") -> None:
    if strays := dataset.strays:
        warn(
            f"ignored {sum(strays.values())} stray pixels of no class in {len(strays)} label"
            f" images, most in {max(strays, key=strays.__getitem__)}"
        )


class MaskMaker(NamedTuple):
    segment: Callable[..., "Result"]  # takes a frame, and may take the shape for its mask
    reset: Callable[[], None]


def mask_maker(model: "Model", best: bool, **settings: Any) -> MaskMaker:
    """The last anytime stage if `best`, else the real-time map; or the one that the model has."""
    from rfseg_ros import AnytimeSegmenter, Segmenter

    def of(group: type[Settings]) -> dict[str, Any]:
        return {each.name: settings.get(each.name, each.default) for each in group.describe()}

    if model.is_realtime and not (best and model.refinements):
        segmenter = Segmenter(model, **of(SegmenterSettings))
        return MaskMaker(segmenter.segment, segmenter.reset)
    refine = AnytimeSegmenter(model, **of(AnytimeSettings)).refine

    def last(frame: Any, shape: tuple[int, int] | None = None) -> "Result":
        return deque(refine(frame, shape=shape), maxlen=1).pop()

    return MaskMaker(last, lambda: None)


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


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on standard error once the work has taken a second; in a log, update it rarely."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, description, total or None, leave=False, delay=1, mininterval=interval)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Align the first column left and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")


def describe_accuracy(scores: dict[str, Any]) -> str:
    return "global {global:.1f}  class average {class_average:.1f}  mIoU {miou:.1f}".format(
        **scores
    )


def print_trials(trials: dict[str, dict[str, float]]) -> None:
    lines = {
        "answered": ("answered", "{answered} of {sent}"),
        "rate_hz": ("rate", "{rate_hz:.1f} Hz"),
        "stages": ("stages reached", "{stages:.1f}"),
        "first_p50_ms": ("first map p50 / p99", "{first_p50_ms:.1f} / {first_p99_ms:.1f} ms"),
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
        (title, *(text.format_map(trial) if key in trial else "-" for trial in trials.values()))
        for key, (title, text) in lines.items()
        if any(key in trial for trial in trials.values())
    ]
    print_table([("", *trials), *rows])
