from dataclasses import replace

import numpy as np
import pytest

from rfseg_ros import AnytimeSegmenter, Segmenter
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.evaluation.metrics import score_masks
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training import validation as validating
from rfseg_ros.training.boosted import plan
from rfseg_ros.training.disk_cache import DiskCache
from rfseg_ros.training.examples import Examples, load_examples
from rfseg_ros.training.fitting import fit
from rfseg_ros.training.folds import hold_out, hold_out_blocks
from rfseg_ros.training.validation import validate

LIGHT = np.arange(2, dtype=np.uint8).repeat(32) * np.ones((64, 1), np.uint8)
IMAGE = np.dstack([20 + 200 * LIGHT] * 3)
SETTINGS = TrainingSettings(stages=2, trees=8)


def examples_of(labels):
    classes = tuple(LabelClass(name, (0, 0, 0)) for name in "abc")
    pixels = np.bincount(np.ravel(labels), minlength=3)[:3]
    grain = np.random.default_rng(0).integers(8, size=(len(labels), 64, 64, 1), dtype=np.uint8)
    return Examples(classes, Grid(16, 16), list(zip(IMAGE + grain, labels, strict=True)), pixels)


@pytest.mark.parametrize("images", [2, 5, 20, 101, 367, 5000])
def test_images_are_held_out_in_a_few_blocks_clear_of_the_rest(images):
    kept, held = hold_out_blocks(images)
    assert 0 < len(held) <= min(len(kept), 200)
    assert len(kept) > 0.45 * images
    assert np.count_nonzero(np.diff(held) > 1) < 5
    assert abs(kept[:, None] - held).min() > (images > 100)


@pytest.mark.parametrize("contradicts", [False, True])
def test_scores_and_calibration_come_from_images_that_were_not_learnt(contradicts):
    _, held = hold_out_blocks(8)
    labels = [1 - LIGHT if contradicts and number in held else LIGHT for number in range(8)]
    validation = validate(examples_of(labels), SETTINGS)
    expected = 0 if contradicts else 100
    assert validation.scores["Real time"]["global"] == pytest.approx(expected, abs=5)
    assert validation.calibration[:, 240] / 2.55 == pytest.approx([expected] * 2, abs=10)


def test_confidence_stays_uncalibrated_if_the_held_out_images_disagree():
    _, held = hold_out_blocks(8)
    labels = [LIGHT] * 8
    labels[held[-1]] = np.where(np.arange(64)[:, None] < 20, 1 - LIGHT, LIGHT)
    validation = validate(examples_of(labels), SETTINGS)
    scores = validation.scores["Real time"]
    assert validation.calibration.tolist() == [list(range(256))]
    assert scores["calibration_error"] == scores["raw_calibration_error"] > 5


def test_a_class_that_only_held_out_images_have_is_not_scored():
    _, held = hold_out_blocks(4)
    labels = [LIGHT * (1 + (number in held)) for number in range(4)]
    scores = validate(examples_of(labels), SETTINGS).scores["Last stage"]
    assert [row["pixels"] for row in scores["classes"]] == [2048, 0, 0]
    assert (scores["scored_classes"], scores["unscored_classes"]) == (["a"], ["b", "c"])


def test_one_image_cannot_be_spared():
    assert validate(examples_of([LIGHT]), SETTINGS) is None


def test_copies_of_one_image_cannot_be_spared(capsys):
    examples = examples_of([LIGHT])
    assert validate(replace(examples, pairs=examples.pairs * 8), SETTINGS) is None
    assert "7 of the 8 images nearly equal" in capsys.readouterr().err


@pytest.mark.parametrize("count", [2, 4, 40])
def test_copies_stay_on_one_side_in_any_order(rng, count):
    examples = examples_of([LIGHT] * count)
    for _ in range(5):
        originals = rng.permutation(np.arange(count).repeat(3))
        images = [examples.pairs[each][0][:, :: rng.choice([1, -1])] for each in originals]
        kept, held = hold_out(replace(examples, pairs=[(each, LIGHT) for each in images]))
        assert not set(originals[kept]) & set(originals[held])
        assert len(held) == len(set(originals[held])) == max(count // 4, 1)
        assert len(kept) == 3 * (count - len(held))


def test_an_image_between_two_groups_is_not_learnt_if_one_is_held_out(monkeypatch):
    bits = np.random.default_rng(0).integers(2, size=256)
    drift = [np.packbits(bits ^ (np.arange(256) % 16 < changed)) for changed in (0, 3, 6)]
    monkeypatch.setattr(Examples, "fingerprints", np.array(drift))
    kept, held = hold_out(examples_of([LIGHT] * 3))
    assert (kept.tolist(), held.tolist()) == ([0], [2])


def test_real_time_scores_are_those_of_the_real_time_mask(dataset, model, monkeypatch):
    monkeypatch.setattr(validating, "fit", lambda *_, **__: model)
    examples = load_examples(open_dataset(dataset))
    held = [examples.pairs[index] for index in hold_out(examples)[1]]
    scores = validate(examples, SETTINGS).scores
    segmenters = Segmenter(model, propagation=False), AnytimeSegmenter(model)
    for title, segmenter in zip(["Real time", "Last stage"], segmenters, strict=True):
        pairs = [(labels, segmenter.best_result(image).mask) for image, labels in held]
        assert scores[title]["confusion"] == score_masks(pairs, model.classes)["confusion"]


def test_a_stage_that_is_left_nothing_to_learn_does_no_harm(monkeypatch):
    monkeypatch.setattr(plan, "_QUICK_EXIT_THRESHOLD", 0)  # as with scribbles that are all easy
    model = fit(examples_of([LIGHT] * 3), SETTINGS)
    assert not model.forest.stages[1].leaves.any()
    assert (Segmenter(model, blind_check=False).segment(IMAGE).mask == LIGHT).mean() > 0.95


def test_the_disk_cache_gives_back_what_it_was_given_and_leaves_no_file(rng, tmp_path):
    disk_cache = DiskCache(tmp_path)
    given = rng.integers(256, size=(4, 3, 5, 4), dtype=np.uint8)
    for each in given:
        disk_cache.append(each[..., :3], each[..., 3])
    assert np.array_equal(list(map(np.dstack, disk_cache)), given)
    assert not list(tmp_path.iterdir())


def test_corrected_predictions_are_held_out_only_if_there_is_nothing_else():
    examples = examples_of([LIGHT] * 8)
    kept, held = hold_out(replace(examples, corrected=[1, 2, 3, 4, 5]))
    assert (kept.tolist(), held.tolist()) == ([0, 1, 2, 3, 4, 5, 7], [6])
    assert np.array_equal(hold_out(replace(examples, corrected=range(8)))[1], hold_out(examples)[1])
