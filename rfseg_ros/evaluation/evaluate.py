"""Scoring a model on a dataset."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.evaluation.scoring import score_results
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.progress import Progress, quietly
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.segmentation.result import BlindFrames, Result

Observer = Callable[[str, Array, Array, Result], None]


def evaluate(
    model: Model | str | os.PathLike[str],
    dataset: str | os.PathLike[str],
    *,
    split: str | None = None,
    ignore: Sequence[str] = (),
    unpainted: str | None = None,
    images: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    sequence: bool = False,
    progress: Progress = quietly,
    observe: Observer | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """The scores that `rfseg evaluate --json` prints. Other keywords are the segmenters' settings.

    They lead with the real-time mask or, if the model has none, the last anytime mask. `observe` is
    given each image's name, the image, its true labels and that mask.
    """
    if not isinstance(model, Model):
        model = load_model(model)
    segmenters = choose_segmenters(model, "all", sequence, **settings)
    for segmenter in segmenters:
        segmenter.warm_up()
    data = open_dataset(Path(dataset), split, ["test", "val"], ignore, unpainted, images, labels)
    names, blind = iter(data.names), BlindFrames()
    leading = 0 if model.is_realtime else -1

    def note(image: Array, truth: Array, results: list[Result]) -> None:
        blind.add(name := next(names), results[leading])
        if observe:
            observe(name, image, truth, results[leading])

    makers, examples = [each.results for each in segmenters], progress(data, "scoring")
    scores = score_results(makers, model, examples, data.labelmap.classes, sequence, note)
    data.warn_of_strays()
    blind.warn()
    anytime = scores[len(scores) - model.refinements :]
    return {
        "split": data.split,
        "images": len(data),
        **scores[leading],
        "stages": [{"stage": number} | each for number, each in enumerate(anytime, 1)],
        "map": "real-time" if model.is_realtime else "last anytime",
        "blind_images": blind.count,
        "notes": model.notes,
    }
