import numpy as np
import pytest

from rfseg_ros import InputError
from rfseg_ros.evaluation.metrics import Flicker, score_masks
from rfseg_ros.labels import LabelClass


def classes(names):
    return [LabelClass(name, (0, 0, 0)) for name in names]


def test_scores_worked_by_hand():
    first = np.uint8([0, 0, 0, 0]), np.uint8([0, 0, 0, 1])
    second = np.uint8([1, 1, 255, 255]), np.uint8([1, 255, 1, 0])
    unlabelled = np.uint8([255]), np.uint8([2])
    scores = score_masks([first, second, unlabelled], classes("abc"))
    assert (scores.pop("scored_classes"), scores.pop("unscored_classes")) == (["a", "b"], ["c"])
    assert scores.pop("confusion") == [[3, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]
    assert [list(row.values()) for row in scores.pop("classes")] == [
        ["a", 4, 75, 75],
        ["b", 2, 50, pytest.approx(100 / 3)],
        ["c", 0, None, None],
    ]
    expected = {"global": 400 / 6, "class_average": 62.5, "miou": (75 + 100 / 3) / 2}
    assert scores == pytest.approx(expected | {"labelled": 600 / 9, "images": 2})


def test_flicker_counts_changes_where_the_truth_stays():
    flicker = Flicker()
    flicker.add(np.uint8([0, 0, 0, 0, 0, 255]), np.uint8([0, 0, 1, 1, 0, 0]))
    assert flicker.percent() is None
    flicker.add(np.uint8([0, 0, 0, 0, 1, 255]), np.uint8([0, 0, 1, 0, 1, 1]))
    assert flicker.percent() == 25


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="no labelled pixels"):
        score_masks([(np.uint8([255]), np.uint8([0]))], classes("ab"))
