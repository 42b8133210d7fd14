"""An evaluation as one HTML page that needs no other file and no script."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2

from rfseg_ros.arrays import Array
from rfseg_ros.evaluation.basis import describe_basis
from rfseg_ros.evaluation.curve import plot_curves
from rfseg_ros.evaluation.gallery import Exhibit, Gallery
from rfseg_ros.evaluation.metrics import percent
from rfseg_ros.files import replacing
from rfseg_ros.images.drawing import Palette
from rfseg_ros.labels import LabelClass

_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }}
h1, figcaption {{ overflow-wrap: anywhere }}
.table {{ overflow-x: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2em .7em; text-align: right; border-bottom: 1px solid #ddd }}
th:first-child {{ text-align: left }}
i {{ display: inline-block; width: 1em; height: 1em; margin-right: .5em; outline: 1px solid #888 }}
figure {{ display: grid; grid-template-columns: repeat(3, 1fr); gap: .3em; margin: 1em 0 }}
figcaption {{ grid-column: 1 / -1 }}
img {{ max-width: 100% }}
</style>
<h1>{title}</h1>
{body}
</html>
"""
_MEASURES = {
    "global": "global accuracy",
    "class_average": "class average",
    "miou": "mIoU",
    "calibration_error": "calibration error",
    "flicker": "flicker",
}


def write_report(path: Path, title: str, report: dict[str, Any], gallery: Gallery) -> None:
    """`report` is what `rfseg evaluate --json` prints."""
    classes = [LabelClass(name, tuple(colour)) for name, colour in report["colours"].items()]
    names, palette = list(map(_swatch, classes)), Palette(classes)
    parts = [
        f"<p>{report['images']} images ({escape(report['split'] or 'all')}),"
        f" {report['labelled']:.1f}% labelled. Scores are in percent, and of the"
        f" {report['map']} mask unless they name a stage.</p>",
        _summary(report),
        *(f"<p>{escape(sentence)}</p>" for sentence in describe_basis(report)),
        "<h2>Classes</h2>",
        _table(
            ["class", "pixels", "accuracy", "IoU"],
            (
                (name, _cells(f"{row['pixels']:,}", percent(row["accuracy"]), percent(row["iou"])))
                for name, row in zip(names, report["classes"], strict=True)
            ),
        ),
        "<h2>Confusion</h2><p>Each row shows what a true class's pixels were taken for.</p>",
        _confusion(report["confusion"], classes),
    ]
    if report["stages"]:
        plot_curves({"Anytime stages": report["stages"]}).savefig(curve := BytesIO(), format="svg")
        parts += [
            "<h2>Anytime curve</h2>",
            _image(curve.getvalue(), "svg+xml", "accuracy over time"),
        ]
    for heading, exhibits in ("Worst images", gallery.worst()), ("Best images", gallery.best()):
        if exhibits:
            parts.append(f"<h2>{heading}</h2><p>Image, true labels, mask. Black is unlabeled.</p>")
            parts += [_figure(each, palette) for each in exhibits]
    with replacing(path) as draft:
        page = _PAGE.format(title=escape(title), body="\n".join(parts))
        draft.write_text(page, encoding="utf-8", errors="replace")  # a file name may be any bytes


def _summary(report: dict[str, Any]) -> str:
    measures = {key: name for key, name in _MEASURES.items() if report[key] is not None}
    masks = {"real time": report} if report["map"] == "real-time" else {}
    masks |= {f"anytime stage {each['stage']}": each for each in report["stages"]}
    rows = (
        (name, _cells(*(percent(scores[key]) for key in measures), f"{scores['p50_ms']:.2f}"))
        for name, scores in masks.items()
    )
    return _table(["mask", *measures.values(), "median ms"], rows)


def _confusion(counts: list[list[int]], classes: Sequence[LabelClass]) -> str:
    def cell(share: float) -> str:
        shade = f"background: rgb(70 140 230 / {share**0.5:.2f})"
        return f'<td style="{shade}">{100 * share:.0f}</td>' if share >= 0.005 else "<td></td>"

    names = [*(escape(each.name) for each in classes), "unlabeled"]
    shown = len(classes) + any(row[-1] for row in counts)
    rows = (
        (_swatch(each), "".join(cell(count / sum(row)) for count in row[:shown]))
        for each, row in zip(classes, counts, strict=True)
        if any(row)
    )
    return _table(["true class", *names[:shown]], rows)


def _figure(exhibit: Exhibit, palette: Palette) -> str:
    def picture(pixels: Array, kind: str, description: str) -> str:
        return _image(cv2.imencode(f".{kind}", pixels)[1].tobytes(), kind, description)

    return (
        f"<figure><figcaption>{escape(exhibit.name)}: {exhibit.accuracy:.1f}% right</figcaption>"
        + picture(exhibit.image, "jpeg", "image")
        + picture(palette.colour(exhibit.truth), "png", "true labels")
        + picture(palette.colour(exhibit.mask), "png", "mask")
        + "</figure>"
    )


def _image(data: bytes, kind: str, description: str) -> str:
    address = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{description}" src="{address}">'


def _swatch(each: LabelClass) -> str:
    return f'<i style="background: rgb{each.colour}"></i>{escape(each.name)}'


def _cells(*texts: str) -> str:
    return "".join(f"<td>{text}</td>" for text in texts)


def _table(header: Sequence[str], rows: Iterable[tuple[str, str]]) -> str:
    """From HTML: the header's cells, and each row's heading and cells."""
    top = "".join(f"<th>{each}</th>" for each in header)
    body = "\n".join(f"<tr><th>{heading}</th>{cells}</tr>" for heading, cells in rows)
    return f'<div class="table"><table><tr>{top}</tr>\n{body}</table></div>'
