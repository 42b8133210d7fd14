"""Options and output that several subcommands share."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from rfseg_ros.settings import DEFAULT_MODEL, Settings

Item = TypeVar("Item")
MODEL_HELP = f"a model file, or the bundled '{DEFAULT_MODEL}'"


def add_settings(parser: ArgumentParser, group: type[Settings]) -> None:
    for name, default, description, *_ in group.describe():
        kind: dict[str, Any] = {"type": type(default), "metavar": "N"}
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
    columns = {
        "answered": "{answered} of {sent}",
        "rate": "{rate_hz:.1f} Hz",
        "latency p50": "{p50_ms:.2f} ms",
        "latency p99": "{p99_ms:.2f} ms",
        "CPU a frame": "{cpu_ms:.2f} ms",
        "peak memory": "{peak_mb:.0f} MB",
        "ready in": "{ready_s:.1f} s",
    }
    rows = [(title, *map(text.format_map, trials.values())) for title, text in columns.items()]
    print_table([("", *trials), *rows])
