import numpy as np
import pytest

from rfseg_ros.evaluation.counting import count_pairs


@pytest.mark.parametrize("length", [0, 1, 64, 65, 66, 129, 5000])
@pytest.mark.parametrize("longest_run", [1, 9, 300])
def test_pairs_are_counted_as_one_by_one(rng, length, longest_run):
    first, second = (
        rng.choice(np.uint8([0, 1, 255]), length).repeat(rng.integers(1, longest_run + 1, length))
        for _ in range(2)
    )
    expected = np.zeros((256, 256), int)
    np.add.at(expected, (first[:length], second[:length]), 1)
    assert np.array_equal(count_pairs(first[:length], second[:length]), expected)


def test_images_of_two_shapes_are_refused():
    with pytest.raises(ValueError, match="cannot pair"):
        count_pairs(np.zeros((2, 3), np.uint8), np.zeros((3, 2), np.uint8))
