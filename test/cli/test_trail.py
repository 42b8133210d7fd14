"""Each bound is 0.3 from the measured score."""

import numpy as np
import pytest

from rfseg_ros import evaluate, load_model

DRIVABLE = ["smooth_trail", "rough_trail", "grass"]
CLASSES = ["sky", *DRIVABLE, "low_vegetation", "high_vegetation", "puddle", "obstacle"]


@pytest.fixture(scope="module")
def scores(real_data):
    if not (real_data / "ycor").is_dir():
        pytest.skip("there is no ycor")
    return evaluate("trail", real_data / "ycor")


def test_trail_has_the_datasets_ids_its_credit_and_a_calibration():
    model = load_model("trail")
    assert [each.name for each in model.classes] == CLASSES
    assert "Maturana, Chou, Uenoyama and Scherer. CC BY 4.0" in model.notes
    assert (model.costs["smooth_trail"], model.costs["obstacle"]) == (0, "upright")
    assert len(model.calibration) == model.refinements


def test_trail_keeps_its_accuracy(scores):
    assert (scores["split"], scores["images"], scores["blind_images"]) == ("test", 144, 0)
    assert scores["global"] >= 74.17
    assert scores["class_average"] >= 60.21
    assert scores["miou"] >= 48.2
    assert scores["calibration_error"] <= 5.5
    assert scores["stages"][-1]["miou"] >= 48.8


def test_trail_seldom_calls_an_obstacle_drivable(scores):
    obstacle = np.array(scores["confusion"][CLASSES.index("obstacle")])
    drivable = obstacle[[CLASSES.index(name) for name in DRIVABLE]]
    assert 100 * drivable.sum() / obstacle.sum() <= 10.98
