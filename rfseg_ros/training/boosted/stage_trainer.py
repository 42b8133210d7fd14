"""Training one stage: rounds of boosting, then a joint refit of all leaves."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from rfseg_ros.arrays import Array, aligned_zeros, round_up
from rfseg_ros.forests.boosted.batches import DEPTH, LEAVES
from rfseg_ros.forests.boosted.oblivious_trees import Stage
from rfseg_ros.grid.feature_maps import flat_offsets
from rfseg_ros.grid.scores import LANES, MAX_SCORE
from rfseg_ros.progress import Progress
from rfseg_ros.training.boosted import candidates
from rfseg_ros.training.boosted.augmentation import AugmentedSample, Augmenter, sample_grid
from rfseg_ros.training.boosted.growing import Grower
from rfseg_ros.training.boosted.plan import StageSpec
from rfseg_ros.training.boosted.refit import Fit, reach_leaves, sum_leaves
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.folds import assign_folds, deal_halves, single_fold_classes

_TREES_A_ROUND = 16
_PAIRS_A_ROUND = 768
_CELLS_A_STEP = 2048
_FIRST_STEP = 150.0  # in scores, as if the stage had one tree
_ROBUSTNESS = 0.5  # of the refit, to noisy labels

Columns = tuple[Array, ...]  # arrays with one row for each drawn cell


class StageTrainer:
    def __init__(
        self,
        examples: Examples,
        held_out: Sequence[Sequence[Stage]],
        spec: StageSpec,
        rng: np.random.Generator,
        workers: Executor,
    ) -> None:
        self._augmenter = Augmenter(examples, held_out, spec)
        self._in_one_fold = single_fold_classes(examples)
        self._groups, self._folds = examples.groups, assign_folds(examples.groups)
        self._spec, self._rng, self._workers = spec, rng, workers
        self._grid = sample_grid(examples).at_level(spec.pyramid_level)
        self._is_local = examples.is_local
        self._classes = len(examples.classes)
        self._weights = np.array(spec.class_weights or [1] * self._classes, np.float32)
        self._limit = min(127, MAX_SCORE // spec.trees)  # so that no sum of leaves can overflow
        self._feature_offsets = np.zeros((spec.trees, DEPTH, 2, 3), np.int16)
        self._thresholds = np.zeros((spec.trees, DEPTH), np.uint8)
        lanes = round_up(self._classes, LANES)
        self._leaves = aligned_zeros((spec.trees, LEAVES, lanes), np.int8)

    def grow(self, with_context: bool, progress: Progress) -> None:
        for tree in progress(range(self._spec.trees), "growing trees"):
            if tree % _TREES_A_ROUND == 0:
                pairs = candidates.propose(
                    self._rng, _PAIRS_A_ROUND, self._classes * with_context, self._is_local
                )
                images, *table = self._tabulate(pairs, tree)
                grower = Grower(self._rng, pairs, self._weights, *table) if len(images) else None
            if not grower:  # earlier stages are sure of every label, so these trees stay blank
                continue
            halves = deal_halves(self._groups, self._rng)[images]
            grown = grower.grow(self._workers, self._limit, self._spec.budget.search_cells, halves)
            self._feature_offsets[tree], self._thresholds[tree], self._leaves[tree] = grown

    def refit(self, folds: int, progress: Progress) -> list[Stage]:
        """The stage, and then for each fold a copy whose leaves have not learned from it.

        The copies share the stage's tests, which hold next to nothing of any one image. That makes
        them almost free: each cell is read once for all of them.
        """
        trees, minibatches, budget = self._spec.trees, self._spec.minibatches, self._spec.budget
        offsets = self._flatten(self._feature_offsets)

        def read(sample: AugmentedSample) -> Columns:
            reached = reach_leaves(sample.maps.values, offsets, self._thresholds, sample.batches)
            weights = self._weights[sample.labels]
            return sample.images, reached, sample.labels, sample.priors, weights

        def descend(fit: Fit, minibatch: Sequence[Array], shown: Array, remaining: float) -> None:
            step = remaining * _FIRST_STEP / max(trees, 32) ** 0.5
            for cells in np.array_split(shown, 1 + len(shown) // _CELLS_A_STEP):
                fit.descend(step, *(column.take(cells, axis=0) for column in minibatch))

        lanes, robustness = self._leaves.shape[2], _ROBUSTNESS if self._spec.noisy_labels else 0
        fits = [Fit(trees, lanes, self._limit, robustness) for _ in range(1 + folds)]
        upcoming = self._draw(budget.minibatch_samples, budget.minibatch_cells, read)
        for done in progress(range(minibatches), "refitting leaves"):
            images, *minibatch = _stack(upcoming)
            cell_folds, labels = self._folds[images], minibatch[1]
            hidden_from = np.where(self._in_one_fold[cell_folds, labels], -1, cell_folds)
            shown = [np.arange(len(labels))]
            shown += [np.flatnonzero(hidden_from != fold) for fold in range(folds)]
            if self._spec.noisy_labels:  # so that no step follows one image's mistakes
                shown = [self._rng.permutation(cells) for cells in shown]
            descents = [
                self._workers.submit(descend, fit, minibatch, cells, 1 - done / minibatches)
                for fit, cells in zip(fits, shown, strict=True)
            ]
            if done + 1 < minibatches:  # on cores that are free
                upcoming = self._draw(budget.minibatch_samples, budget.minibatch_cells, read)
            for each in descents:
                each.result()
        return [self._as_stage(fit.leaves) for fit in fits]

    def _as_stage(self, leaves: Array) -> Stage:
        leaves = leaves[..., : self._classes].copy()
        return Stage(
            self._feature_offsets,
            self._thresholds,
            leaves,
            self._spec.pyramid_level,
            self._spec.exit_threshold,
            self._is_local,
        )

    def _flatten(self, feature_offsets: Array) -> Array:
        return flat_offsets(feature_offsets, self._grid, self._is_local)

    def _tabulate(self, pairs: Array, grown: int) -> Columns:
        """Fresh cells' images, differences of `pairs`, labels, and scores after `grown` trees."""
        pair_offsets = self._flatten(pairs)
        trees = self._flatten(self._feature_offsets[:grown]), self._thresholds[:grown]

        def read(sample: AugmentedSample) -> Columns:
            differences = candidates.measure(sample.maps.values, pair_offsets, *sample.batches[1:])
            reached = reach_leaves(sample.maps.values, *trees, sample.batches)
            scores = sum_leaves(self._leaves, reached, sample.priors)
            return sample.images, differences, sample.labels, scores

        budget = self._spec.budget
        return _stack(self._draw(budget.round_samples, budget.round_cells, read))

    def _draw(
        self, samples: int, cells: int, read: Callable[[AugmentedSample], Columns]
    ) -> Iterator[Columns]:
        def draw_one(seed: int) -> Columns:
            return read(self._augmenter.draw(np.random.default_rng(seed), cells))

        return self._workers.map(draw_one, self._rng.integers(2**63, size=samples))


def _stack(parts: Iterator[Columns]) -> Columns:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
