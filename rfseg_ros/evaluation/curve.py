"""The anytime curve: accuracy against time."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from rfseg_ros.files import replacing

_MEASURES = {"global": "global accuracy", "class_average": "class average", "miou": "mIoU"}


def draw_curve(scores: dict[str, Any], path: Path) -> None:
    """Draw what `score_segmenters` returns, in the format that the path's suffix names."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    times = [stage["p50_ms"] for stage in scores["stages"]]
    for key, name in _MEASURES.items():
        values = [stage[key] for stage in scores["stages"]]
        # Steps, since a map stands until the next one is ready.
        axes.plot(times, values, "o-", drawstyle="steps-post", label=name)
        for point in zip(times, values, strict=True):
            above = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
            axes.annotate(f"{point[1]:.1f}", point, fontsize=8, **above)
    axes.set(xlabel="median time from the frame to the stage's map (ms)", ylabel="percent")
    axes.margins(y=0.1)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", ncol=len(_MEASURES), bbox_to_anchor=(1, 1), frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=120)
