"""Training one stage: rounds of boosting, then a joint refit of all leaves."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from rfseg_ros.forests.boosted import DEPTH, LEAVES, Stage
from rfseg_ros.forests.planes import probe_offsets
from rfseg_ros.forests.scores import LANES, MAX_SCORE, SCORE_UNIT
from rfseg_ros.kernels.arrays import Array, aligned_zeros, round_up
from rfseg_ros.training import candidates
from rfseg_ros.training.examples import Examples, Progress
from rfseg_ros.training.folds import confined_classes
from rfseg_ros.training.growing import Grower
from rfseg_ros.training.plan import Rung
from rfseg_ros.training.refit import descend, reach_leaves, sum_leaves
from rfseg_ros.training.views import View, Views

_TREES_A_ROUND = 16
_PAIRS_A_ROUND = 768
_REFIT_STEP = 0.5  # the first step of descent, summed over the trees
_REFIT_DECAY = 0.01  # the share by which leaves shrink in the first batch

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
        self._rung, self._rng, self._workers = rung, rng, workers
        self._grid, self._classes = examples.grid.zoomed(rung.zoom), len(examples.classes)
        self._limit = min(127, MAX_SCORE // rung.trees)  # so that no sum of leaves can overflow
        self._probes = np.zeros((rung.trees, DEPTH, 2, 3), np.int16)
        self._thresholds = np.zeros((rung.trees, DEPTH), np.uint8)
        lanes = round_up(self._classes, LANES)
        self._leaves = aligned_zeros((rung.trees, LEAVES, lanes), np.float32)

    def grow(self, with_context: bool, progress: Progress) -> None:
        for tree in progress(range(self._rung.trees), "growing trees"):
            if tree % _TREES_A_ROUND == 0:
                grower = self._start_round(tree, with_context)
            if not grower:  # earlier stages are sure of every label, so these trees stay blank
                continue
            grown = grower.grow(self._workers, self._limit, self._rung.effort.search_cells)
            self._probes[tree], self._thresholds[tree], self._leaves[tree] = grown

    def refit(self, folds: int, progress: Progress) -> list[Stage]:
        """The stage, and then for each fold a copy whose leaves have not learned from it.

        The copies share the stage's tests, which hold next to nothing of any one image. That makes
        them almost free: each cell is read once for all of them.
        """
        trees, batches, effort = self._rung.trees, self._rung.batches, self._rung.effort
        offsets = probe_offsets(self._probes, self._grid)

        def read(view: View) -> Columns:
            reached = reach_leaves(view.planes.values, offsets, self._thresholds, view.drawn)
            return reached, view.labels, view.priors, np.full(len(reached), view.fold)

        def fit(leaves: Array, batch: Columns, order: Array, remaining: float) -> None:
            reached, labels, priors, _ = batch
            leaves *= 1 - _REFIT_DECAY * remaining
            step = remaining * _REFIT_STEP / max(trees, 32) / SCORE_UNIT
            descend(leaves, reached, labels, order, priors, step, self._limit)

        copies = [aligned_zeros(self._leaves.shape, np.float32) for _ in range(folds)]
        upcoming = self._draw(effort.batch_views, effort.batch_cells, read)
        for done in progress(range(batches), "refitting leaves"):
            _, labels, _, cell_folds = batch = _stack(upcoming)
            order = self._rng.permutation(len(labels))
            hidden_from = np.where(self._confined[cell_folds, labels], -1, cell_folds)[order]
            orders = [order, *(order[hidden_from != fold] for fold in range(folds))]
            fits = [
                self._workers.submit(fit, leaves, batch, cells, 1 - done / batches)
                for leaves, cells in zip([self._leaves, *copies], orders, strict=True)
            ]
            if done + 1 < batches:
                upcoming = self._draw(
                    effort.batch_views, effort.batch_cells, read
                )  # on cores that are free
            for each in fits:
                each.result()
        return [self._as_stage(leaves) for leaves in [self._leaves, *copies]]

    def _as_stage(self, leaves: Array) -> Stage:
        rounded = np.rint(leaves[..., : self._classes]).astype(np.int8)
        return Stage(self._probes, self._thresholds, rounded, self._rung.zoom, self._rung.certainty)

    def _start_round(self, grown: int, with_context: bool) -> Grower | None:
        # Left to choose, trees take wide blurs and far offsets, and learn scenes by heart.
        near = grown // _TREES_A_ROUND % 2 == 1
        pairs = candidates.propose(self._rng, _PAIRS_A_ROUND, near, self._classes * with_context)
        pair_offsets = probe_offsets(pairs, self._grid)
        trees = probe_offsets(self._probes[:grown], self._grid), self._thresholds[:grown]

        def read(view: View) -> Columns:
            differences = candidates.measure(view.planes.values, pair_offsets, view.drawn)
            reached = reach_leaves(view.planes.values, *trees, view.drawn)
            return differences, view.labels, sum_leaves(self._leaves, reached, view.priors)

        effort = self._rung.effort
        table = _stack(self._draw(effort.round_views, effort.round_cells, read))
        return Grower(self._rng, pairs, *table) if len(table[0]) else None

    def _draw(self, views: int, cells: int, read: Callable[[View], Columns]) -> Iterator[Columns]:
        def draw_one(seed: int) -> Columns:
            return read(self._views.draw(np.random.default_rng(seed), cells))

        return self._workers.map(draw_one, self._rng.integers(2**63, size=views))


def _stack(parts: Iterator[Columns]) -> Columns:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
