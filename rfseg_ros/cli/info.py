"""Describe a model: its classes, size and notes.

example: rfseg info street
"""

import json
from argparse import ArgumentParser, Namespace

from rfseg_ros.cli import common
from rfseg_ros.settings import DEFAULT_MODEL


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    common.add_json_option(parser)


def run(arguments: Namespace) -> None:
    from rfseg_ros.forests.model import UNCALIBRATED
    from rfseg_ros.forests.model_file import find_model, load_model

    path = find_model(arguments.model)
    model, size = load_model(path), path.stat().st_size
    is_calibrated = bool((model.calibration != UNCALIBRATED).any())
    width, height = model.grid.working_size
    stages = model.forest.describe(model.grid)
    if arguments.json:
        summary = {
            "path": str(path),
            "bytes": size,
            "method": model.forest.method,
            "working_size": [width, height],
            **model.framing._asdict(),
            "view": model.view,
            "stages": [stage.facts for stage in stages],
            "classes": [{"id": id_, **each._asdict()} for id_, each in enumerate(model.classes)],
            "costs": dict(model.costs),
            "calibrated": is_calibrated,
            "knows_unfamiliar_scenes": model.familiarity is not None,
            "notes": model.notes,
        }
        print(json.dumps(summary, indent=2))
        return
    print(f"{path} ({size / 1e6:.2f} MB)")
    scale, keeps_proportions = model.framing.scale, model.framing.keeps_proportions
    size_text = f"scale {scale:g}" if scale else f"working size {width}x{height}"
    print(f"{size_text}, confidence {'' if is_calibrated else 'un'}calibrated")
    shapes = "keep their proportions" if keeps_proportions else "are stretched"
    print(f"{model.view} view; frames of another shape {shapes}")
    if not model.familiarity:
        print("it cannot tell an unfamiliar scene")
    for stage in stages:
        print(stage.text)
    if model.notes:
        print(model.printable_notes)
    rows = [
        (name, id_, ",".join(map(str, rgb)), model.costs.get(name, "-"))
        for id_, (name, rgb) in enumerate(model.classes)
    ]
    print()
    common.print_table([("class", "id", "colour", "ground cost"), *rows])
