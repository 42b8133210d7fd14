"""Score a model on labelled images, in real time and at each anytime stage.

examples: rfseg evaluate my_model.npz other_flight --report report.html
          rfseg evaluate street CamVid --split test --curve curve.svg
          rfseg evaluate street kitti_road --against-rest road
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rfseg_ros.cli import common, dataset_options
from rfseg_ros.cli.scores import describe_accuracy
from rfseg_ros.errors import InputError
from rfseg_ros.progress import with_bar
from rfseg_ros.settings import AnytimeSettings, SegmenterSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", help=common.MODEL_HELP)
    dataset_options.add_dataset(parser, "the split to score (default: test, else val, if any)")
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="rename a class of the dataset or the model, or merge it into NEW; may be repeated",
    )
    parser.add_argument(
        "--against-rest",
        action="append",
        default=[],
        metavar="CLASS",
        help="keep this class, and merge all that are not kept into one; may be repeated",
    )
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
    from rfseg_ros import evaluate, load_model
    from rfseg_ros.evaluation.gallery import Gallery

    if arguments.curve:
        # Imported now, in case matplotlib is missing.
        from rfseg_ros.evaluation.curve import check_is_no_label, draw_curves

        check_is_no_label(arguments.curve)
        common.check_output_file(arguments.curve, [".svg", ".png"], arguments.overwrite)
    if arguments.report:
        common.check_output_file(arguments.report, [".html", ".htm"], arguments.overwrite)
        from rfseg_ros.evaluation.report import write_report
    if Path(arguments.model).resolve() in (
        each.resolve() for each in (arguments.curve, arguments.report) if each
    ):
        raise InputError(f"{arguments.model} is the model; choose another output")
    model = load_model(arguments.model)
    if arguments.curve and not model.refinements:
        raise InputError("a quadtree model makes one mask of a frame, so it has no curve")
    gallery = Gallery()
    report = evaluate(
        model,
        arguments.dataset,
        **dataset_options.chosen(arguments),
        mapping=_parse_mapping(arguments.map),
        against_rest=arguments.against_rest,
        sequence=arguments.sequence,
        progress=with_bar,
        observe=gallery.add if arguments.report else None,
        **common.chosen_settings(arguments, SegmenterSettings, AnytimeSettings),
    )
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(report, model.is_realtime)
        common.state_terms(arguments.model, model)
    if arguments.curve:
        draw_curves({"Anytime stages": report["stages"]}, arguments.curve)
    if arguments.report:
        title = f"{Path(arguments.model).name} on {arguments.dataset.resolve().name}"
        write_report(arguments.report, title, report, gallery)


def _parse_mapping(options: list[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for option in options:
        old, _, new = map(str.strip, option.partition("="))
        if not (old and new):
            raise InputError(f"--map needs two class names, as OLD=NEW, not {option!r}")
        if mapping.setdefault(old, new) != new:
            raise InputError(f"--map gives {old!r} two new names")
    return mapping


def _print_report(report: dict[str, Any], is_realtime: bool) -> None:
    from rfseg_ros.evaluation.basis import describe_basis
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
    print(f"{title}: {describe_accuracy(report)}  in {report['p50_ms']:.2f} ms")
    flicker = "" if report["flicker"] is None else f"  flicker {report['flicker']:.2f}"
    print(f"calibration error {percent(report['calibration_error'])}{flicker}")
    print(*describe_basis(report), sep="\n")
    if stages:
        measures = "global", "class_average", "miou"
        rows = [
            (row["stage"], f"{row['p50_ms']:.2f}", *(percent(row[key]) for key in measures))
            for row in stages
        ]
        print()
        common.print_table([("anytime stage", "ms", "global", "class average", "mIoU"), *rows])
