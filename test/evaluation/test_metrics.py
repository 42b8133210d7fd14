import numpy as np
import pytest

from rfseg_ros import InputError
from rfseg_ros.evaluation.metrics import score_masks
from rfseg_ros.forests.model import LabelClass


def classes(names):
    return [LabelClass(name, (0, 0, 0)) for name in names]


def test_scores_worked_by_hand():
    # The model knows the classes in another order; c never occurs.
    first = np.uint8([0, 0, 0, 0]), np.uint8([1, 1, 1, 0])
    second = np.uint8([1, 1, 255, 255]), np.uint8([0, 255, 0, 1])
    scores = score_masks([first, second], classes("abc"), classes("BAC"))
    assert [list(row.values()) for row in scores.pop("classes")] == [
        ["a", 4, 75, 75],
        ["b", 2, 50, pytest.approx(100 / 3)],
        ["c", 0, None, None],
    ]
    expected = {"global": 400 / 6, "class_average": 62.5, "miou": (75 + 100 / 3) / 2}
    assert scores == pytest.approx(expected | {"labelled": 75})


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="lacks these classes of the dataset: c"):
        score_masks([], classes("ac"), classes("ab"))
    with pytest.raises(InputError, match="no labelled pixels"):
        score_masks([(np.uint8([255]), np.uint8([0]))], classes("ab"), classes("ab"))
