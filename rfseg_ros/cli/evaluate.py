"""Score a model on labelled images, in real time and at each anytime stage.

example: rfseg evaluate street CamVid --split test --curve curve.svg
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rfseg_ros.cli import common
from rfseg_ros.settings import MaskSettings, SegmenterSettings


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
    common.add_settings(parser, SegmenterSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
    from rfseg_ros.evaluation.scoring import score_segmenters
    from rfseg_ros.media.dataset import open_dataset

    if arguments.curve:
        common.check_output_file(arguments.curve, [".svg", ".png"], arguments.overwrite)
        from rfseg_ros.evaluation.curve import draw_curve  # now, in case matplotlib is missing
    model = load_model(arguments.model)
    settings = common.chosen_settings(arguments, SegmenterSettings)
    settings["propagation"] &= arguments.sequence
    realtime = Segmenter(model, **settings)
    anytime = AnytimeSegmenter(model, **common.chosen_settings(arguments, MaskSettings))
    dataset = open_dataset(arguments.dataset, arguments.split, usual=["test", "val"])
    examples = common.progress(dataset, "scoring")
    scores = score_segmenters(realtime, anytime, examples, dataset.labelmap.classes)
    report = {"split": dataset.split, "images": len(dataset), **scores}
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report)
    if arguments.curve:
        draw_curve(scores, arguments.curve)


def _print_report(report: dict[str, Any]) -> None:
    last = report["stages"][-1]
    rows = [
        (row["name"], row["pixels"], *map(_percent, [row["accuracy"], row["iou"], best["iou"]]))
        for row, best in zip(report["classes"], last["classes"], strict=True)
    ]
    common.print_table([("class", "pixels", "accuracy", "IoU", "IoU at the last stage"), *rows])
    images, split, labelled = report["images"], report["split"] or "all", report["labelled"]
    print(f"\n{images} images ({split}), {labelled:.1f}% labelled")
    print(f"Real time: {common.describe_accuracy(report)}  in {report['p50_ms']:.2f} ms\n")
    measures = "global", "class_average", "miou"
    stages = [
        (row["stage"], f"{row['p50_ms']:.2f}", *(_percent(row[key]) for key in measures))
        for row in report["stages"]
    ]
    common.print_table([("anytime stage", "ms", "global", "class average", "mIoU"), *stages])


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"
