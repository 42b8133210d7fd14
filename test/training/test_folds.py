import numpy as np
import pytest

from rfseg_ros.training.folds import assign_folds, deal_halves


@pytest.mark.parametrize("images", [1, 2, 3, 14, 15, 16, 367, 5000])
def test_folds_are_even_and_made_of_consecutive_images(images):
    folds = assign_folds(np.arange(images))
    sizes = np.bincount(folds)
    assert len(sizes) == min(images, 3)
    assert 0 < sizes.min() >= sizes.max() - 5
    assert np.count_nonzero(np.diff(folds)) == min(images, 15) - 1


@pytest.mark.parametrize("images", [2, 5, 20, 367])
def test_halves_are_even_and_keep_neighbours_together(rng, images):
    for _ in range(10):
        halves = deal_halves(np.arange(images), rng)
        assert 0.4 <= halves.mean() <= 0.6
        assert np.count_nonzero(np.diff(halves)) <= 25


def test_duplicates_share_a_fold_and_a_half(rng):
    groups = np.tile(np.arange(20), 3)
    assert np.array_equal(assign_folds(groups), np.tile(assign_folds(np.arange(20)), 3))
    assert np.array_equal(deal_halves(groups, rng), groups % 2)
