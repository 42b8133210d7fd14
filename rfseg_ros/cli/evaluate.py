"""Score a model on labelled images.

example: rfseg evaluate street CamVid --split test
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rfseg_ros.cli import common
from rfseg_ros.settings import SegmenterSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", help=common.MODEL_HELP)
    parser.add_argument("dataset", type=Path, help="a folder of labelled images, as for train")
    parser.add_argument("--split", help="the split to score (default: test, else val, if any)")
    common.add_sequence_option(parser)
    common.add_json_option(parser)
    common.add_settings(parser, SegmenterSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import Segmenter, load_model
    from rfseg_ros.evaluation.metrics import score_masks
    from rfseg_ros.media.dataset import open_dataset

    settings = common.chosen_settings(arguments, SegmenterSettings)
    settings["propagation"] &= arguments.sequence
    segmenter = Segmenter(load_model(arguments.model), **settings)
    dataset = open_dataset(arguments.dataset, arguments.split, usual=["test", "val"])
    pairs = ((labels, segmenter.segment(image).mask) for image, labels in dataset)
    scores = score_masks(
        common.progress(pairs, "scoring", len(dataset)),
        dataset.labelmap.classes,
        segmenter.model.classes,
    )
    if arguments.json:
        print(json.dumps({"split": dataset.split, "images": len(dataset), **scores}, indent=2))
        return
    rows = [
        (row["name"], row["pixels"], _percent(row["accuracy"]), _percent(row["iou"]))
        for row in scores["classes"]
    ]
    common.print_table([("class", "pixels", "accuracy", "IoU"), *rows])
    print(f"\n{len(dataset)} images ({dataset.split or 'all'}), {scores['labelled']:.1f}% labelled")
    print(common.describe_accuracy(scores))


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"
