"""Score a model on labelled images, in real time and at each anytime stage.

examples: rfseg evaluate my_model.npz other_flight --report report.html
          rfseg evaluate street CamVid --split test --curve curve.svg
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
    common.add_dataset(parser, "the split to score (default: test, else val, if any)")
    parser.add_argument(
        "--report", type=Path, help="write scores, confusion and pictures to this .html page"
    )
    parser.add_argument(
        "--curve", type=Path, help="draw each stage's accuracy and time in this .svg or .png file"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")
    common.add_sequence_option(parser)
    common.add_json_option(parser)
    common.add_settings(parser, SegmenterSettings, AnytimeSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import AnytimeSegmenter, InputError, Result, Segmenter, load_model
    from rfseg_ros.evaluation.gallery import Gallery
    from rfseg_ros.evaluation.scoring import score_results
    from rfseg_ros.media.dataset import open_dataset

    if arguments.curve:
        common.check_output_file(arguments.curve, [".svg", ".png"], arguments.overwrite)
        from rfseg_ros.evaluation.curve import draw_curves  # now, in case matplotlib is missing
    if arguments.report:
        common.check_output_file(arguments.report, [".html", ".htm"], arguments.overwrite)
        from rfseg_ros.evaluation.report import write_report
    model = load_model(arguments.model)
    if arguments.curve and not model.refinements:
        raise InputError("a quadtree model makes one map of a frame, so it has no curve")
    common.check_mask_settings(arguments, model, arguments.sequence)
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
    dataset = open_dataset(arguments.dataset, arguments.split, ["test", "val"], arguments.ignore)
    examples = common.progress(dataset, "scoring")
    names = [(image or labels).name for image, labels in dataset.pairs]
    gallery = Gallery(iter(names), 0 if model.is_realtime else -1)
    classes, blind, coming = dataset.labelmap.classes, common.BlindFrames(), iter(names)

    def observe(image: Any, truth: Any, results: list[Result]) -> None:
        blind.add(next(coming), results[0])
        if arguments.report:
            gallery.add(image, truth, results)

    scores = score_results(segmenters, model, examples, classes, arguments.sequence, observe)
    common.report_strays(dataset)
    blind.report()
    headline = scores.pop(0) if model.is_realtime else scores[-1]
    stages = [{"stage": number} | each for number, each in enumerate(scores, 1)]
    report = {"split": dataset.split, "images": len(dataset), **headline, "stages": stages}
    report["map"] = "real-time" if model.is_realtime else "last anytime"
    report |= {"blind_images": blind.count, "notes": model.notes}
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report, model.is_realtime)
        common.state_terms(arguments.model, model)
    if arguments.curve:
        draw_curves({"Anytime stages": stages}, arguments.curve)
    if arguments.report:
        title = f"{Path(arguments.model).name} on {arguments.dataset.resolve().name}"
        write_report(arguments.report, title, report, model.classes, gallery)


def _print_report(report: dict[str, Any], is_realtime: bool) -> None:
    from rfseg_ros.evaluation.metrics import percent

    stages = report["stages"]
    table = [["class", "pixels", "accuracy", "IoU"]] + [
        [row["name"], row["pixels"], percent(row["accuracy"]), percent(row["iou"])]
        for row in report["classes"]
    ]
    if is_realtime and stages:
        last = ["IoU at the last stage", *(percent(row["iou"]) for row in stages[-1]["classes"])]
        table = [[*row, cell] for row, cell in zip(table, last, strict=True)]
    common.print_table(table)
    images, split, labelled = report["images"], report["split"] or "all", report["labelled"]
    print(f"\n{images} images ({split}), {labelled:.1f}% labelled")
    title = "Real time" if is_realtime else "Last stage"
    print(f"{title}: {common.describe_accuracy(report)}  in {report['p50_ms']:.2f} ms")
    flicker = "" if report["flicker"] is None else f"  flicker {report['flicker']:.2f}"
    print(f"calibration error {report['calibration_error']:.1f}{flicker}")
    if stages:
        measures = "global", "class_average", "miou"
        rows = [
            (row["stage"], f"{row['p50_ms']:.2f}", *(percent(row[key]) for key in measures))
            for row in stages
        ]
        print()
        common.print_table([("anytime stage", "ms", "global", "class average", "mIoU"), *rows])
