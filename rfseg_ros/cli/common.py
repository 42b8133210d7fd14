"""Options and output that several subcommands share."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from rfseg_ros.errors import InputError
from rfseg_ros.settings import DEFAULT_MODEL, Settings

Item = TypeVar("Item")
MODEL_HELP = f"a model file, or a bundled one: {DEFAULT_MODEL}, street-quadtree or street-context"


def add_settings(parser: ArgumentParser, *groups: type[Settings]) -> None:
    settings = dict.fromkeys(each for group in groups for each in group.describe())
    for name, default, description, _, choices in settings:
        kind: dict[str, Any] = (
            {"choices": choices} if choices else {"type": type(default), "metavar": "N"}
        )
        if isinstance(default, bool):
            kind = {"action": BooleanOptionalAction}
        text = f"{description} (default: %(default)s)"
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=text, **kind)


def chosen_settings(arguments: Namespace, group: type[Settings]) -> dict[str, Any]:
    return {each.name: getattr(arguments, each.name) for each in group.describe()}


def add_sequence_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sequence",
        action="store_true",
        help="the images are consecutive frames, so labels may propagate between them",
    )


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")


def check_output_file(path: Path, suffixes: Sequence[str], overwrite: bool) -> None:
    """Refuse now what would otherwise fail, or destroy a file, after the work is done."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"the output must be a {' or '.join(suffixes)} file, not {path}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; pass --overwrite to replace it")


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on standard error once the work has taken a second; in a log, update it rarely."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, description, total, leave=False, delay=1, mininterval=interval)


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
