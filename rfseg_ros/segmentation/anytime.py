"""The anytime segmenter. docs/design.md draws its steps."""

from collections.abc import Callable, Iterator
from typing import Any

from rfseg_ros.arrays import Array
from rfseg_ros.forests.model import Model
from rfseg_ros.grid.blindness import Blindness
from rfseg_ros.grid.propagation import Origin
from rfseg_ros.grid.upsampling import all_unlabeled
from rfseg_ros.grid.working_image import WorkingImage
from rfseg_ros.segmentation.base import BaseSegmenter, Shape, mask_shape
from rfseg_ros.segmentation.result import Result
from rfseg_ros.settings import AnytimeSettings


class AnytimeSegmenter(BaseSegmenter[AnytimeSettings]):
    """Labels a frame better and better on the calling thread. Keywords are `AnytimeSettings`."""

    _OPTIONAL_STEPS = ("smoothing",)

    def __init__(self, model: Model, *, ignored: Array | None = None, **settings: Any) -> None:
        super().__init__(model, AnytimeSettings.of(settings), ignored)
        self._scorer = model.forest.anytime_scorer(model.grid, self._settings)
        self._frame_number = 0

    def refine(
        self,
        frame: Array,
        should_stop: Callable[[], bool] | None = None,
        shape: Shape | None = None,
    ) -> Iterator[Result]:
        """Read the frame now, and give a result for each stage, computed when it is asked for.

        After the first result, `should_stop` is asked between short steps, also within a stage, and
        True ends the results. So does calling this again.
        Masks have the frame's size, or else `shape`.
        """
        image = self._scorer.resample(frame)
        blindness = self._blind_check(image) if self._settings.blind_check else None
        self._frame_number += 1
        shape = mask_shape(frame, shape)
        return self._run_stages(
            self._frame_number, image, shape, blindness, should_stop or (lambda: False)
        )

    def _run_stages(
        self,
        frame_number: int,
        image: WorkingImage,
        shape: Shape,
        blindness: Blindness | None,
        should_stop: Callable[[], bool],
    ) -> Iterator[Result]:
        def is_cancelled() -> bool:
            return self._frame_number != frame_number or (stage > 0 and should_stop())

        settings, scorer, novelty = self._settings, self._scorer, None
        for stage in range(self.model.refinements):
            if is_cancelled():
                return
            if blindness and blindness.is_total:
                upsampled = all_unlabeled()
            else:
                if any(is_cancelled() for _ in scorer.run_stage(stage)):
                    return
                novelty = novelty or self._judge_novelty(image, scorer.coarse_maps)
                scores = scorer.smoothed_scores() if settings.smoothing else scorer.scores.copy()
                if is_cancelled():
                    return
                upsampled = scorer.upsample(scores)
            calibration = self.model.calibration_of(stage + 1)
            yield Result(upsampled, calibration, shape, settings, blindness, novelty)

    def results(
        self, frame: Array, shape: Shape | None = None, origin: Origin | None = None
    ) -> Iterator[Result]:
        return self.refine(frame, shape=shape)

    def reset(self) -> None:
        """It keeps nothing from one frame to the next."""

    def _resolve(self, settings: AnytimeSettings) -> AnytimeSettings:
        return self.model.forest.resolve_anytime(settings)
