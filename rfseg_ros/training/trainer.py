"""Training a model: rounds of boosting, then a joint refit of all leaves."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np

from rfseg_ros.forests.boosted import DEPTH, LEAVES, Stage
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.scores import MAX_SCORE, SCORE_UNIT, blank_scores
from rfseg_ros.kernels.arrays import Array, aligned_zeros
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training import candidates
from rfseg_ros.training.examples import Examples, Progress, quietly
from rfseg_ros.training.growing import Grower
from rfseg_ros.training.refit import descend, reach_leaves, sum_leaves
from rfseg_ros.training.views import View, Views

_TREES_A_ROUND = 16
_PAIRS_A_ROUND = 768
# Cells of one view err together, so many views with few cells each teach the most.
_ROUND_VIEWS, _ROUND_CELLS = 640, 200
_BATCH_VIEWS, _BATCH_CELLS = 64, 800
_REFIT_STEP = 0.5  # the first step of descent, summed over the trees
_REFIT_DECAY = 0.01  # the share by which leaves shrink in the first batch

Columns = tuple[Array, ...]  # arrays with one row for each drawn cell


def train(
    examples: Examples,
    settings: TrainingSettings,
    notes: str = "",
    progress: Progress = quietly,
) -> Model:
    """Train on all cores. The same seed gives the same model on any number of them."""
    workers = ThreadPoolExecutor(os.cpu_count())
    try:
        trainer = _StageTrainer(examples, settings, workers)
        trainer.grow(progress)
        trainer.refit(progress)
    finally:
        workers.shutdown(cancel_futures=True)
    return Model(examples.classes, examples.grid, (trainer.stage(),), notes)


class _StageTrainer:
    def __init__(self, examples: Examples, settings: TrainingSettings, workers: Executor) -> None:
        self._views, self._workers = Views(examples), workers
        self._rng = np.random.default_rng(settings.seed)
        self._trees, self._classes = settings.trees, len(examples.classes)
        self._blank = blank_scores(self._classes)
        self._limit = min(127, MAX_SCORE // self._trees)  # so that no sum of leaves can overflow
        self._probes = np.zeros((self._trees, DEPTH, 2, 3), np.int16)
        self._thresholds = np.zeros((self._trees, DEPTH), np.uint8)
        self._leaves = aligned_zeros((self._trees, LEAVES, len(self._blank)), np.float32)

    def grow(self, progress: Progress) -> None:
        for tree in progress(range(self._trees), "growing trees"):
            if tree % _TREES_A_ROUND == 0:
                grower = self._start_round(tree)
            grown = grower.grow(self._workers, self._limit)
            self._probes[tree], self._thresholds[tree], self._leaves[tree] = grown

    def refit(self, progress: Progress) -> None:
        def draw() -> Iterator[Columns]:
            return self._draw(
                _BATCH_VIEWS,
                _BATCH_CELLS,
                lambda view: (self._reach(view, self._trees), view.labels),
            )

        batches, upcoming = self._trees, draw()
        for batch in progress(range(batches), "refitting leaves"):
            reached, labels = _stack(upcoming)
            if batch + 1 < batches:
                upcoming = draw()  # on the other cores, meanwhile
            remaining = 1 - batch / batches
            self._leaves *= 1 - _REFIT_DECAY * remaining
            step = remaining * _REFIT_STEP / max(self._trees, 32) / SCORE_UNIT
            order = self._rng.permutation(len(labels))
            descend(self._leaves, reached, labels, order, self._blank, step, self._limit)

    def stage(self) -> Stage:
        leaves = np.rint(self._leaves[..., : self._classes]).astype(np.int8)
        return Stage(self._probes, self._thresholds, leaves)

    def _start_round(self, grown: int) -> Grower:
        # Left to choose, trees take wide blurs and far offsets, and learn scenes by heart.
        pairs = candidates.propose(self._rng, _PAIRS_A_ROUND, near=grown // _TREES_A_ROUND % 2 == 1)

        def read(view: View) -> Columns:
            planes = view.planes
            differences = candidates.measure(planes.values, planes.offsets(pairs), view.drawn)
            scores = sum_leaves(self._leaves, self._reach(view, grown), self._blank)
            return differences, view.labels, scores

        return Grower(self._rng, pairs, *_stack(self._draw(_ROUND_VIEWS, _ROUND_CELLS, read)))

    def _draw(self, views: int, cells: int, read: Callable[[View], Columns]) -> Iterator[Columns]:
        def draw_one(seed: int) -> Columns:
            return read(self._views.draw(np.random.default_rng(seed), cells))

        return self._workers.map(draw_one, self._rng.integers(2**63, size=views))

    def _reach(self, view: View, trees: int) -> Array:
        offsets = view.planes.offsets(self._probes[:trees])
        return reach_leaves(view.planes.values, offsets, self._thresholds[:trees], view.drawn)


def _stack(parts: Iterator[Columns]) -> Columns:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
