import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from oracles import feature_offset

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.grid.feature_maps import BRIGHTNESS, IMAGE_MAPS
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass
from rfseg_ros.progress import quietly
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.boosted.augmentation import Augmenter
from rfseg_ros.training.boosted.plan import StageSpec
from rfseg_ros.training.boosted.stage_trainer import StageTrainer
from rfseg_ros.training.examples import Examples, choose_grid, load_examples
from rfseg_ros.training.fitting import fit


def halves(rng, ids, class_count, images=6):
    """Dark and light squares that stand for two of many classes."""
    pairs = []
    for _ in range(images):
        light = rng.integers(2, size=(3, 3)).repeat(24, axis=0).repeat(24, axis=1)
        pairs.append((np.dstack([15 + 200 * light] * 3).astype("u1"), np.uint8(ids)[light]))
    classes = tuple(LabelClass(str(index), (0, 0, 0)) for index in range(class_count))
    pixels = np.bincount(np.ravel([labels for _, labels in pairs]), minlength=class_count)
    return Examples(classes, Grid(18, 18), pairs, pixels)


@pytest.mark.parametrize(("ids", "class_count"), [((0, 1), 2), ((254, 17), 255)])
def test_the_fewest_and_the_most_classes_can_be_learnt(rng, ids, class_count):
    model = fit(halves(rng, ids, class_count), TrainingSettings(stages=2, trees=4))
    image, labels = halves(rng, ids, class_count).pairs[0]
    assert (Segmenter(model).segment(image).mask == labels).mean() > 0.9


@pytest.mark.parametrize("noisy_labels", [False, True])
def test_a_seed_gives_the_same_model_on_any_number_of_cores(rng, monkeypatch, noisy_labels):
    examples = halves(rng, (0, 1), 2)

    def trained(seed, cores):
        monkeypatch.setattr(os, "cpu_count", lambda: cores)
        settings = TrainingSettings(stages=3, trees=3, seed=seed, noisy_labels=noisy_labels)
        stages = fit(examples, settings).forest.stages
        return [np.array(part).tobytes() for stage in stages for part in vars(stage).values()]

    assert trained(1, cores=1) == trained(1, cores=3) != trained(2, cores=3)


@pytest.mark.parametrize("images", [1, 2])
def test_the_fewest_images_give_a_cascade(rng, images):
    examples = halves(rng, (0, 1), 2, images)
    model, (image, labels) = fit(examples, TrainingSettings(trees=4)), examples.pairs[0]
    right = [(result.mask == labels).mean() for result in AnytimeSegmenter(model).refine(image)]
    assert len(right) == 3
    assert min(right) > 0.85


@pytest.mark.parametrize("context", [False, True])
def test_later_stages_read_class_maps_unless_context_is_off(rng, context):
    model = fit(halves(rng, (0, 1), 2), TrainingSettings(stages=2, trees=4, context=context))
    reads_maps = [
        stage.feature_offsets[..., 0].max() >= IMAGE_MAPS for stage in model.forest.stages
    ]
    assert reads_maps == [False, context]


@pytest.mark.parametrize(("first_folds_ids", "right"), [((1, 0), 0.5), ((2, 3), 1)])
def test_inherited_maps_know_nothing_of_their_fold_but_its_own_classes(rng, first_folds_ids, right):
    """The first fold is red, not blue, and has the others' classes reversed or two of its own."""
    pairs = []
    for light, fold in np.ndindex(2, 3):
        colour = np.array([1, 1, 1.6] if fold == 0 else [1.6, 1, 1]) * (30, 140)[light]
        label = first_folds_ids[light] if fold == 0 else light
        pairs.append((np.full((32, 32, 3), colour, "u1"), np.full((32, 32), label, "u1")))
    classes = tuple(LabelClass(name, (0, 0, 0)) for name in "abcd")
    examples, spec = Examples(classes, Grid(8, 8), pairs, np.full(4, 1536)), StageSpec(0, 255, 8, 8)
    with ThreadPoolExecutor(1) as workers:
        trainer = StageTrainer(examples, [[]] * 3, spec, rng, workers)
        trainer.grow(False, quietly)
        stage, *copies = trainer.refit(3, quietly)

    def right_in_first_fold(stages):
        samples = Augmenter(examples, [[each] for each in stages], spec)
        drawn = [samples.draw(rng, 20) for _ in range(90)]
        right = [
            (each.priors.argmax(axis=1) == each.labels)[each.images % 3 == 0] for each in drawn
        ]
        return np.concatenate(right).mean()

    assert right_in_first_fold([stage] * 3) > 0.9
    assert right_in_first_fold(copies) == pytest.approx(right, abs=0.15)  # 0.5 is chance


@pytest.mark.parametrize("pyramid_level", [-1, 0, 1])
def test_samples_keep_labels_on_their_pixels(rng, pyramid_level):
    samples = Augmenter(halves(rng, (0, 1), 2), [[]] * 3, StageSpec(pyramid_level, 255, 1, 1))
    agreement, counts = [], []
    for _ in range(60):
        maps, batches, _, labels, _ = samples.draw(rng, 50)
        agreement.extend(
            (feature_offset(maps, BRIGHTNESS, 0, 0).take(batches.cells) > 140) == labels
        )
        counts.append(len(labels))
    assert np.mean(agreement) > 0.9
    assert 35 < np.mean(counts) < 55


@pytest.mark.parametrize(
    ("shapes", "grid"),
    [
        ([(720, 960)], (90, 120)),
        ([(1080, 1920)], (78, 138)),
        ([(960, 720), (960, 720), (720, 960)], (120, 90)),
        ([(120, 160)], (30, 40)),
        ([(1, 16000)], (2, 512)),
        ([(720, 960), (72, 96), (720, 960)], (90, 120)),
        ([(720, 960), (72, 96)], (90, 120)),
        ([(1080, 1920), (48, 64), (1000, 1000)], (90, 120)),
        ([(120, 160), (1200, 1600), (120, 160)], (30, 40)),
    ],
)
def test_the_grid_follows_the_typical_image(shapes, grid):
    assert choose_grid(shapes) == grid


def test_labels_of_one_class_are_refused(drive, tmp_path):
    drive.save(tmp_path, [0])
    cv2.imwrite(str(tmp_path / "labels/0000.png"), np.zeros((144, 192), np.uint8))
    with pytest.raises(InputError, match="at least 2 classes"):
        load_examples(open_dataset(tmp_path))
