import numpy as np
import pytest

from rfseg_ros.evaluation.calibration import calibration_error, count_outcomes, fit_calibration


def test_the_error_worked_by_hand():
    truth, mask = np.uint8([0, 0, 0, 0, 255, 0]), np.uint8([0, 1, 0, 0, 0, 255])
    outcomes = count_outcomes(truth, mask, np.uint8([255, 255, 51, 51, 9, 9]))
    assert outcomes.sum() == 4
    assert calibration_error(outcomes) == pytest.approx((50 + 80) / 2)


def test_overconfidence_is_undone(rng):
    claims = rng.integers(80, 256, 200_000, dtype=np.uint8)
    odds = np.sqrt((claims + 0.5) / (255.5 - claims))
    mask, truth = np.uint8(rng.random(len(claims)) > odds / (1 + odds)), np.zeros_like(claims)
    outcomes = count_outcomes(truth, mask, claims)
    assert calibration_error(outcomes) > 5
    assert calibration_error(count_outcomes(truth, mask, fit_calibration(outcomes)[claims])) < 0.7


@pytest.mark.parametrize(("right", "claim"), [(0, 0), (0, 255), (1, 0), (1, 255)])
def test_one_sided_outcomes_give_a_rising_table(right, claim):
    outcomes = np.zeros((2, 256))
    outcomes[right, claim] = 1e9
    table = fit_calibration(outcomes).astype(int)
    assert (np.diff(table) >= 0).all()
    assert abs(table[claim] - 255 * right) < 10
