"""Train a model on labelled images.

example: rfseg train my_dataset -o my_model.npz
"""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rfseg_ros.cli.common import (
    add_settings,
    check_output_file,
    chosen_settings,
    print_table,
    progress,
)
from rfseg_ros.settings import TrainingSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, help="a folder with images/, labels/, labelmap.txt")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    parser.add_argument(
        "--split", help="the split to learn from (default: train, if it has splits)"
    )
    parser.add_argument("--notes", default="", help="text to store, such as the data's terms")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing model")
    add_settings(parser, TrainingSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros.forests.model_file import save_model
    from rfseg_ros.media.dataset import open_dataset
    from rfseg_ros.training.examples import load_examples
    from rfseg_ros.training.trainer import train

    start, output = time.monotonic(), arguments.output
    settings = TrainingSettings(**chosen_settings(arguments, TrainingSettings))
    check_output_file(output, [".npz"], arguments.overwrite)
    dataset = open_dataset(arguments.dataset, arguments.split, usual=["train"])
    examples = load_examples(dataset, progress, settings.method)
    width, height = examples.grid.working_size
    labelled = examples.class_pixels.sum() / (len(dataset) * width * height)
    print(f"{len(dataset)} images held at {width}x{height}, {labelled:.1%} labelled")
    shares = examples.class_pixels / examples.class_pixels.sum()
    rows = [
        (name, f"{share:.2%}") for (name, _), share in zip(examples.classes, shares, strict=True)
    ]
    print_table([("class", "pixels"), *rows])
    save_model(train(examples, settings, arguments.notes, progress), output)
    print(f"Wrote {output} in {time.monotonic() - start:.0f} s")
