"""A model's accuracy and time in real time and at each anytime stage, from one pass over images."""

from collections.abc import Iterable, Sequence
from typing import Any

from rfseg_ros.evaluation.metrics import Confusion
from rfseg_ros.evaluation.timing import percentiles, timed
from rfseg_ros.forests.model import LabelClass
from rfseg_ros.kernels.arrays import Array
from rfseg_ros.segmentation.anytime import AnytimeSegmenter
from rfseg_ros.segmentation.segmenter import Segmenter


def score_segmenters(
    realtime: Segmenter,
    anytime: AnytimeSegmenter,
    examples: Iterable[tuple[Array, Array]],
    classes: Sequence[LabelClass],
) -> dict[str, Any]:
    """The real-time scores, and under "stages" each refinement's, timed from the frame's start."""
    model = anytime.model
    tallies: list[tuple[Confusion, list[float]]] = [
        (Confusion(classes, model.classes), []) for _ in range(1 + len(model.stages))
    ]
    realtime.warm_up()
    anytime.warm_up()
    for image, labels in examples:
        # Counting comes after all timing, whose caches it would empty.
        results = [*timed(realtime.segment, image), *timed(anytime.refine, image)]
        for (result, spent), (confusion, seconds) in zip(results, tallies, strict=True):
            confusion.add(labels, result.mask)
            seconds.append(spent)
    first, *stages = (confusion.scores() | percentiles(seconds) for confusion, seconds in tallies)
    return first | {"stages": [{"stage": n} | scores for n, scores in enumerate(stages, 1)]}
