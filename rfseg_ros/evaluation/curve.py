"""Curves of accuracy against time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing

Curves = Mapping[str, Sequence[dict[str, Any]]]  # a series of timed scores for each titled panel

_TITLE = "Accuracy against time, drawn by rfseg"  # in the file's metadata
_MEASURES = {"global": "global accuracy", "class_average": "class average", "miou": "mIoU"}
_LABEL_WIDTH = 0.07  # of the time axis


def check_is_no_label(path: Path) -> None:
    if (
        path.suffix.lower() == ".png"
        and path.is_file()
        and _TITLE.encode() not in path.read_bytes()
    ):
        raise InputError(f"{path} is not a curve, so it may be a label; choose another output")


def draw_curves(curves: Curves, path: Path) -> None:
    """In the format that the suffix names."""
    with replacing(path) as draft:
        plot_curves(curves).savefig(draft, dpi=100, metadata={"Title": _TITLE})


def plot_curves(curves: Curves) -> Figure:
    figure = Figure(figsize=(7, 3.5 * len(curves)), layout="constrained")
    panels = figure.subplots(len(curves), squeeze=False)[:, 0]
    for axes, (title, series) in zip(panels, curves.items(), strict=True):
        times = [each["p50_ms"] for each in series]
        for key, name in _MEASURES.items():
            values = [each[key] for each in series]
            axes.plot(times, values, "o-", markersize=4, label=name)
            labelled = float("inf")
            for point in sorted(zip(times, values, strict=True), reverse=True):
                if labelled - point[0] < _LABEL_WIDTH * max(times):
                    continue
                labelled = point[0]
                above = {"xytext": (0, 5), "textcoords": "offset points", "ha": "center"}
                axes.annotate(f"{point[1]:.1f}", point, fontsize=8, **above)
        axes.set(title=title, xlabel="median time from frame to mask (ms)", ylabel="percent")
        axes.margins(y=0.12)
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    panels[0].legend(fontsize=8)
    return figure
