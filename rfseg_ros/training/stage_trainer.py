"""Training one stage: rounds of boosting, then a joint refit of all leaves."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.planes import probe_offsets
from rfseg_ros.forests.runs import DEPTH, LEAVES
from rfseg_ros.forests.scores import LANES, MAX_SCORE
from rfseg_ros.kernels.arrays import Array, aligned_zeros, round_up
from rfseg_ros.training import candidates
from rfseg_ros.training.examples import Examples, Progress
from rfseg_ros.training.folds import assign_folds, confined_classes, deal_halves
from rfseg_ros.training.growing import Grower
from rfseg_ros.training.plan import Rung
from rfseg_ros.training.refit import Fit, reach_leaves, sum_leaves
from rfseg_ros.training.views import View, Views

_TREES_A_ROUND = 16
_PAIRS_A_ROUND = 768
_CELLS_A_STEP = 2048
_FIRST_STEP = 150.0  # in scores, as if the stage had one tree

Columns = tuple[Array, ...]  # arrays with one row for each drawn cell


class StageTrainer:
    def __init__(
        self,
        examples: Examples,
        held_out: Sequence[Sequence[Stage]],
        rung: Rung,
        rng: np.random.Generator,
        workers: Executor,
    ) -> None:
        self._views, self._confined = Views(examples, held_out, rung), confined_classes(examples)
        self._folds = assign_folds(len(examples.pairs))
        self._rung, self._rng, self._workers = rung, rng, workers
        self._grid, self._classes = examples.grid.zoomed(rung.zoom), len(examples.classes)
        self._limit = min(127, MAX_SCORE // rung.trees)  # so that no sum of leaves can overflow
        self._probes = np.zeros((rung.trees, DEPTH, 2, 3), np.int16)
        self._thresholds = np.zeros((rung.trees, DEPTH), np.uint8)
        lanes = round_up(self._classes, LANES)
        self._leaves = aligned_zeros((rung.trees, LEAVES, lanes), np.int8)

    def grow(self, with_context: bool, progress: Progress) -> None:
        for tree in progress(range(self._rung.trees), "growing trees"):
            if tree % _TREES_A_ROUND == 0:
                pairs = candidates.propose(self._rng, _PAIRS_A_ROUND, self._classes * with_context)
                images, *table = self._tabulate(pairs, tree)
                grower = Grower(self._rng, pairs, *table) if len(images) else None
            if not grower:  # earlier stages are sure of every label, so these trees stay blank
                continue
            halves = deal_halves(len(self._folds), self._rng)[images]
            grown = grower.grow(self._workers, self._limit, self._rung.effort.search_cells, halves)
            self._probes[tree], self._thresholds[tree], self._leaves[tree] = grown

    def refit(self, folds: int, progress: Progress) -> list[Stage]:
        """The stage, and then for each fold a copy whose leaves have not learned from it.

        The copies share the stage's tests, which hold next to nothing of any one image. That makes
        them almost free: each cell is read once for all of them.
        """
        trees, batches, effort = self._rung.trees, self._rung.batches, self._rung.effort
        offsets = probe_offsets(self._probes, self._grid)

        def read(view: View) -> Columns:
            reached = reach_leaves(view.planes.values, offsets, self._thresholds, view.cover)
            return view.images, reached, view.labels, view.priors

        def descend(fit: Fit, batch: Sequence[Array], shown: Array, remaining: float) -> None:
            step = remaining * _FIRST_STEP / max(trees, 32) ** 0.5
            for cells in np.array_split(shown, 1 + len(shown) // _CELLS_A_STEP):
                fit.descend(step, *(column.take(cells, axis=0) for column in batch))

        fits = [Fit(trees, self._leaves.shape[2], self._limit) for _ in range(1 + folds)]
        upcoming = self._draw(effort.batch_views, effort.batch_cells, read)
        for done in progress(range(batches), "refitting leaves"):
            images, *batch = _stack(upcoming)
            cell_folds, labels = self._folds[images], batch[1]
            hidden_from = np.where(self._confined[cell_folds, labels], -1, cell_folds)
            shown = [np.arange(len(labels))]
            shown += [np.flatnonzero(hidden_from != fold) for fold in range(folds)]
            descents = [
                self._workers.submit(descend, fit, batch, cells, 1 - done / batches)
                for fit, cells in zip(fits, shown, strict=True)
            ]
            if done + 1 < batches:  # on cores that are free
                upcoming = self._draw(effort.batch_views, effort.batch_cells, read)
            for each in descents:
                each.result()
        return [self._as_stage(fit.leaves) for fit in fits]

    def _as_stage(self, leaves: Array) -> Stage:
        leaves = leaves[..., : self._classes].copy()
        return Stage(self._probes, self._thresholds, leaves, self._rung.zoom, self._rung.certainty)

    def _tabulate(self, pairs: Array, grown: int) -> Columns:
        """Fresh cells' images, differences of `pairs`, labels, and scores after `grown` trees."""
        pair_offsets = probe_offsets(pairs, self._grid)
        trees = probe_offsets(self._probes[:grown], self._grid), self._thresholds[:grown]

        def read(view: View) -> Columns:
            differences = candidates.measure(view.planes.values, pair_offsets, *view.cover[1:])
            reached = reach_leaves(view.planes.values, *trees, view.cover)
            scores = sum_leaves(self._leaves, reached, view.priors)
            return view.images, differences, view.labels, scores

        effort = self._rung.effort
        return _stack(self._draw(effort.round_views, effort.round_cells, read))

    def _draw(self, views: int, cells: int, read: Callable[[View], Columns]) -> Iterator[Columns]:
        def draw_one(seed: int) -> Columns:
            return read(self._views.draw(np.random.default_rng(seed), cells))

        return self._workers.map(draw_one, self._rng.integers(2**63, size=views))


def _stack(parts: Iterator[Columns]) -> Columns:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
