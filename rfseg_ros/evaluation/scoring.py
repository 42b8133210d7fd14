"""The accuracy and time of segmenters, from one pass over labelled images."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rfseg_ros.evaluation.metrics import Confusion
from rfseg_ros.evaluation.timing import percentiles, timed
from rfseg_ros.forests.model import LabelClass, Model
from rfseg_ros.kernels.arrays import Array


def score_results(
    segmenters: Sequence[Callable[[Array], object]],
    model: Model,
    examples: Iterable[tuple[Array, Array]],
    classes: Sequence[LabelClass],
) -> list[dict[str, Any]]:
    """The scores of each result that the segmenters give for an image, timed from its start."""
    tallies: list[tuple[Confusion, list[float]]] = []
    for image, labels in examples:
        # Counting comes after all timing, whose caches it would empty.
        results = [pair for segment in segmenters for pair in timed(segment, image)]
        tallies = tallies or [(Confusion(classes, model.classes), []) for _ in results]
        for (result, spent), (confusion, seconds) in zip(results, tallies, strict=True):
            confusion.add(labels, result.mask)
            seconds.append(spent)
    return [confusion.scores() | percentiles(seconds) for confusion, seconds in tallies]
