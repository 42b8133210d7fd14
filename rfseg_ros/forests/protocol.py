"""What the rest of the package knows of a forest, whichever method it is of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from rfseg_ros.arrays import Array
from rfseg_ros.grid.feature_maps import FeatureMaps
from rfseg_ros.grid.upsampling import Upsampled
from rfseg_ros.grid.working_image import Grid, Window, WorkingImage
from rfseg_ros.settings import AnytimeSettings, SegmenterSettings

AfterStep = Callable[[str], None]
"""The timing hook, which is called with each step's name as that step ends."""
StageEntry = dict[str, Any]
"""A stage in a model file's header."""


class StageSummary(NamedTuple):
    text: str
    facts: dict[str, Any]  # the same, for JSON


class RealtimeScorer(Protocol):
    """One frame's way to its scores. The methods are called in this order."""

    classified_share: float  # of the last frame's cells, that went through the last stage's trees
    propagated_share: float  # of them, that got scores from the frame before
    coarse_maps: FeatureMaps | None  # if `compute_features` fills those of the coarse level

    def resample(self, frame: Array, window: Window) -> WorkingImage:
        """Read a window of a uint8 BGR frame, and return it on the grid of that window."""

    def compute_features(self) -> None: ...

    def score(self, settings: SegmenterSettings, follows: bool, after_step: AfterStep) -> Array:
        """Scores that last until the next frame. The last one's are used only if this `follows`."""

    def smooth_to_edges(self, scores: Array) -> Array: ...

    def centres(self) -> Array:
        """Of the superpixels that were scored, for the "neighbours" smoothing."""

    def upsample(self, scores: Array) -> Upsampled: ...


class AnytimeScorer(Protocol):
    """One frame's way through all stages."""

    coarse_maps: FeatureMaps | None  # if the first stage fills those of the coarse level

    @property
    def scores(self) -> Array:
        """Of the last stage that ran, until the next one does."""

    def resample(self, frame: Array, window: Window) -> WorkingImage:
        """Read a window of a uint8 BGR frame, and return it on the grid of that window."""

    def run_stage(self, index: int) -> Iterator[object]:
        """Yields between short steps. The caller may give up the frame at any of them."""

    def smoothed_scores(self) -> Array: ...

    def upsample(self, scores: Array) -> Upsampled: ...


class Forest(Protocol):
    method: ClassVar[str]
    is_realtime: ClassVar[bool]

    @property
    def refinements(self) -> int:
        """How many masks the anytime segmenter makes of a frame; 0 if it cannot run this forest."""

    @property
    def is_local(self) -> bool:
        """Whether a cell's scores follow from its surroundings alone, wherever it lies."""

    def check(self, grid: Grid, classes: int) -> None:
        """Raise an `InputError` unless kernels can trust it on this grid, within bounded memory."""

    def describe(self, grid: Grid) -> list[StageSummary]: ...

    def to_arrays(self) -> tuple[list[StageEntry], dict[str, Array]]:
        """Under the keys of docs/model-format.md."""

    @classmethod
    def from_arrays(
        cls, entries: Sequence[StageEntry], arrays: Mapping[str, Array]
    ) -> "Forest": ...

    def resolve_realtime(self, settings: SegmenterSettings) -> SegmenterSettings:
        """The settings as this forest runs them, with no rule left at auto.

        Raises an `InputError` if it cannot run in real time, or has no use for a changed setting.
        """

    def resolve_anytime(self, settings: AnytimeSettings) -> AnytimeSettings:
        """The same for the anytime segmenter."""

    def realtime_scorer(self, grid: Grid, settings: SegmenterSettings) -> RealtimeScorer: ...

    def anytime_scorer(self, grid: Grid, settings: AnytimeSettings) -> AnytimeScorer: ...
