"""Score a model on labelled images, in real time and at each anytime stage.

example: rfseg evaluate street CamVid --split test --curve curve.svg
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rfseg_ros.cli import common
from rfseg_ros.settings import AnytimeSettings, SegmenterSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", help=common.MODEL_HELP)
    parser.add_argument("dataset", type=Path, help="a folder of labelled images, as for train")
    parser.add_argument("--split", help="the split to score (default: test, else val, if any)")
    parser.add_argument(
        "--curve", type=Path, help="draw each stage's accuracy and time in this .svg or .png file"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing curve")
    common.add_sequence_option(parser)
    common.add_json_option(parser)
    common.add_settings(parser, SegmenterSettings, AnytimeSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import AnytimeSegmenter, InputError, Segmenter, load_model
    from rfseg_ros.evaluation.scoring import score_results
    from rfseg_ros.media.dataset import open_dataset

    if arguments.curve:
        common.check_output_file(arguments.curve, [".svg", ".png"], arguments.overwrite)
        from rfseg_ros.evaluation.curve import draw_curves  # now, in case matplotlib is missing
    model = load_model(arguments.model)
    if arguments.curve and not model.refinements:
        raise InputError("a quadtree model makes one map of a frame, so it has no curve")
    segmenters: list[Callable[[Any], object]] = []
    if model.is_realtime:
        settings = common.chosen_settings(arguments, SegmenterSettings)
        settings["propagation"] &= arguments.sequence
        (realtime := Segmenter(model, **settings)).warm_up()
        segmenters.append(realtime.segment)
    if model.refinements:
        settings = common.chosen_settings(arguments, AnytimeSettings)
        (anytime := AnytimeSegmenter(model, **settings)).warm_up()
        segmenters.append(anytime.refine)
    dataset = open_dataset(arguments.dataset, arguments.split, usual=["test", "val"])
    examples = common.progress(dataset, "scoring")
    scores = score_results(segmenters, model, examples, dataset.labelmap.classes)
    headline = scores.pop(0) if model.is_realtime else scores[-1]
    stages = [{"stage": number} | each for number, each in enumerate(scores, 1)]
    report = {"split": dataset.split, "images": len(dataset), **headline, "stages": stages}
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report, model.is_realtime)
    if arguments.curve:
        draw_curves({"Anytime stages": stages}, arguments.curve)


def _print_report(report: dict[str, Any], is_realtime: bool) -> None:
    stages = report["stages"]
    table = [["class", "pixels", "accuracy", "IoU"]] + [
        [row["name"], row["pixels"], _percent(row["accuracy"]), _percent(row["iou"])]
        for row in report["classes"]
    ]
    if is_realtime and stages:
        last = ["IoU at the last stage", *(_percent(row["iou"]) for row in stages[-1]["classes"])]
        table = [[*row, cell] for row, cell in zip(table, last, strict=True)]
    common.print_table(table)
    images, split, labelled = report["images"], report["split"] or "all", report["labelled"]
    print(f"\n{images} images ({split}), {labelled:.1f}% labelled")
    title = "Real time" if is_realtime else "Last stage"
    print(f"{title}: {common.describe_accuracy(report)}  in {report['p50_ms']:.2f} ms")
    if stages:
        measures = "global", "class_average", "miou"
        rows = [
            (row["stage"], f"{row['p50_ms']:.2f}", *(_percent(row[key]) for key in measures))
            for row in stages
        ]
        print()
        common.print_table([("anytime stage", "ms", "global", "class average", "mIoU"), *rows])


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"
