"""Train a model on labelled images.

examples: rfseg train my_dataset -o my_model.npz
          rfseg train my_dataset -o my_model.npz --unlabelled flight.mcap
          rfseg train cvat_export.zip -o my_model.npz --unpainted ignore
          rfseg train --images photos --labels masks -o my_model.npz
"""

import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rfseg_ros.cli import common, dataset_options
from rfseg_ros.cli.scores import print_validation
from rfseg_ros.errors import InputError, warn
from rfseg_ros.progress import with_bar
from rfseg_ros.settings import CostSettings, TrainingSettings

if TYPE_CHECKING:
    from rfseg_ros import Model
    from rfseg_ros.training.examples import Examples

_FEWEST_IMAGES, _FEWEST_PIXELS = 2, 1000  # of a class, at the working size


def configure(parser: ArgumentParser) -> None:
    dataset_options.add_dataset(
        parser, "the split to learn from (default: train, if it has splits)"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    parser.add_argument(
        "--unlabelled",
        type=Path,
        nargs="*",
        action="extend",
        metavar="RECORDING",
        help="also learn from a teacher's labels of these bags, videos or folders, and of the"
        " dataset's images without labels; give the dataset before it",
    )
    common.add_topic(parser)
    parser.add_argument("--teacher", metavar="NAME_OR_FOLDER", help=common.TEACHER_HELP)
    parser.add_argument("--notes", default="", help="text to store, such as the data's terms")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing model")
    parser.add_argument(
        "--ids-from",
        metavar="MODEL",
        help="keep the class ids and costs of this model (default: of the model that is replaced)",
    )
    parser.add_argument(
        "--no-holdout",
        action="store_true",
        help="skip the validation that gives scores and calibrates confidence",
    )
    common.add_settings(parser, CostSettings, TrainingSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import save_model, train

    start, output = time.monotonic(), arguments.output
    common.check_output_file(output, [".npz"], arguments.overwrite)
    earlier = _earlier_model(arguments)
    model, images, validation, frames = train(
        arguments.dataset,
        **dataset_options.chosen(arguments),
        unlabelled=arguments.unlabelled,
        topic=arguments.topic,
        teacher=arguments.teacher,
        earlier_classes=[each.name for each in earlier.classes] if earlier else [],
        notes=arguments.notes,
        holdout=not arguments.no_holdout,
        scratch=output.parent,
        progress=with_bar,
        on_loaded=_print_summary,
        tell=print,
        **common.chosen_settings(arguments, CostSettings, TrainingSettings),
    )
    names = {each.name for each in model.classes} - model.costs.keys()
    if kept := {
        name: cost for name, cost in (earlier.costs if earlier else {}).items() if name in names
    }:
        print(f"Keeping the earlier model's ground costs of {', '.join(kept)}")
    save_model(replace(model, costs={**kept, **model.costs}), output)
    if validation:
        print_validation(validation)
    seconds = time.monotonic() - start
    taught = f" and {frames} model-labelled frames" if frames else ""
    print(f"Wrote {output} in {seconds:.0f} s, having learnt from all {images} images{taught}")


def _earlier_model(arguments: Namespace) -> "Model | None":
    from rfseg_ros import load_model

    if arguments.ids_from:
        return load_model(arguments.ids_from)
    try:
        return load_model(arguments.output)
    except InputError:  # there is none yet, or it is damaged
        return None


def _print_summary(examples: "Examples") -> None:
    total, in_images = examples.class_pixels.sum(), (examples.count_pixels() > 0).sum(axis=0)
    size = _describe_size(examples)
    print(f"{examples.images} images at {size}, {examples.labelled_share:.1%} labelled")
    if examples.images < len(examples.pairs):
        print(f"They are cut into {len(examples.pairs)} pieces, which count as images below")
    if examples.corrected:
        print(f"Corrected predictions, whose every shape is learnt: {len(examples.corrected)}")
    rows = [
        (name, images, pixels, f"{pixels / total:.2%}")
        for (name, _), images, pixels in zip(
            examples.classes, in_images, examples.class_pixels, strict=True
        )
    ]
    common.print_table([("class", "images", "pixels", "share"), *rows])
    for name, images, pixels, _ in rows:
        if images < _FEWEST_IMAGES or pixels < _FEWEST_PIXELS:
            warn(f"{name!r} has too few labels to learn well: {pixels} pixels in {images} images")
    print(flush=True)


def _describe_size(examples: "Examples") -> str:
    share = f"{examples.shrinkage:.0%} of their resolution"
    if examples.framing.scale:
        return share
    width, height = examples.grid.working_size
    return f"{width}x{height}, which is {share}"
