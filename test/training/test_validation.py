import numpy as np
import pytest

from rfseg_ros import Segmenter
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.boosted import plan
from rfseg_ros.training.disk_cache import DiskCache
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.fitting import fit
from rfseg_ros.training.folds import hold_out
from rfseg_ros.training.validation import validate

LIGHT = np.arange(2, dtype=np.uint8).repeat(32) * np.ones((64, 1), np.uint8)
IMAGE = np.dstack([20 + 200 * LIGHT] * 3)
SETTINGS = TrainingSettings(stages=2, trees=8)


def examples_of(labels):
    classes = tuple(LabelClass(name, (0, 0, 0)) for name in "abc")
    pixels = np.bincount(np.ravel(labels), minlength=3)[:3]
    return Examples(classes, Grid(16, 16), [(IMAGE, each) for each in labels], pixels)


@pytest.mark.parametrize("images", [2, 5, 20, 101, 367, 5000])
def test_images_are_held_out_in_a_few_blocks_clear_of_the_rest(images):
    kept, held = hold_out(images)
    assert 0 < len(held) <= min(len(kept), 200)
    assert len(kept) > 0.45 * images
    assert np.count_nonzero(np.diff(held) > 1) < 5
    assert abs(kept[:, None] - held).min() > (images > 100)


@pytest.mark.parametrize("contradicts", [False, True])
def test_scores_and_calibration_come_from_images_that_were_not_learnt(contradicts):
    _, held = hold_out(8)
    labels = [1 - LIGHT if contradicts and number in held else LIGHT for number in range(8)]
    validation = validate(examples_of(labels), SETTINGS)
    expected = 0 if contradicts else 100
    assert validation.scores["Real time"]["global"] == pytest.approx(expected, abs=5)
    assert validation.calibration[:, 240] / 2.55 == pytest.approx([expected] * 2, abs=10)


def test_a_class_that_only_held_out_images_have_is_not_scored():
    _, held = hold_out(4)
    labels = [LIGHT * (1 + (number in held)) for number in range(4)]
    scores = validate(examples_of(labels), SETTINGS).scores["Last stage"]
    assert [row["pixels"] for row in scores["classes"]] == [2048, 0, 0]


def test_one_image_cannot_be_spared():
    assert validate(examples_of([LIGHT]), SETTINGS) is None


def test_a_stage_that_is_left_nothing_to_learn_does_no_harm(monkeypatch):
    monkeypatch.setattr(plan, "_QUICK_EXIT_THRESHOLD", 0)  # as with scribbles that are all easy
    model = fit(examples_of([LIGHT] * 3), SETTINGS)
    assert not model.forest.stages[1].leaves.any()
    assert (Segmenter(model).segment(IMAGE).mask == LIGHT).mean() > 0.95


def test_the_disk_cache_gives_back_what_it_was_given_and_leaves_no_file(rng, tmp_path):
    disk_cache = DiskCache(5, 3, tmp_path)
    given = rng.integers(256, size=(4, 3, 5, 4), dtype=np.uint8)
    for each in given:
        disk_cache.append(each[..., :3], each[..., 3])
    assert np.array_equal(list(map(np.dstack, disk_cache)), given)
    assert not list(tmp_path.iterdir())
