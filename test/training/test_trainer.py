import os

import cv2
import numpy as np
import pytest
from oracles import probe

from rfseg_ros import InputError, Segmenter
from rfseg_ros.forests.model import LabelClass
from rfseg_ros.forests.planes import BRIGHTNESS
from rfseg_ros.forests.working_image import Grid
from rfseg_ros.media.dataset import open_dataset
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.examples import Examples, choose_grid, load_examples
from rfseg_ros.training.trainer import train
from rfseg_ros.training.views import Views


def halves(rng, ids, class_count):
    """Dark and light squares that stand for two of many classes."""
    pairs = []
    for _ in range(6):
        light = rng.integers(2, size=(3, 3)).repeat(24, axis=0).repeat(24, axis=1)
        pairs.append((np.dstack([15 + 200 * light] * 3).astype("u1"), np.uint8(ids)[light]))
    classes = tuple(LabelClass(str(index), (0, 0, 0)) for index in range(class_count))
    pixels = np.bincount(np.ravel([labels for _, labels in pairs]), minlength=class_count)
    return Examples(classes, Grid(18, 18), pairs, pixels)


@pytest.mark.parametrize(("ids", "class_count"), [((0, 1), 2), ((254, 17), 255)])
def test_the_fewest_and_the_most_classes_can_be_learnt(rng, ids, class_count):
    model = train(halves(rng, ids, class_count), TrainingSettings(trees=4))
    image, labels = halves(rng, ids, class_count).pairs[0]
    assert (Segmenter(model).segment(image).mask == labels).mean() > 0.9


def test_a_seed_gives_the_same_model_on_any_number_of_cores(rng, monkeypatch):
    examples = halves(rng, (0, 1), 2)

    def trained(seed, cores):
        monkeypatch.setattr(os, "cpu_count", lambda: cores)
        stage = train(examples, TrainingSettings(trees=3, seed=seed)).stages[0]
        return [array.tobytes() for array in vars(stage).values()]

    assert trained(1, cores=1) == trained(1, cores=3) != trained(2, cores=3)


def test_views_keep_labels_on_their_pixels(rng):
    views, agreement, counts = Views(halves(rng, (0, 1), 2)), [], []
    for _ in range(60):
        planes, drawn, labels = views.draw(rng, 100)
        agreement.extend((probe(planes, BRIGHTNESS, 0, 0)[drawn] > 140) == labels)
        counts.append(len(labels))
    assert np.mean(agreement) > 0.95
    assert 70 < np.mean(counts) < 110


@pytest.mark.parametrize(
    ("shapes", "grid"),
    [
        ([(720, 960)], (90, 120)),
        ([(1080, 1920)], (78, 139)),
        ([(960, 720), (960, 720), (720, 960)], (120, 90)),
        ([(120, 160)], (30, 40)),
        ([(1, 16000)], (1, 512)),
    ],
)
def test_the_grid_follows_the_typical_image(shapes, grid):
    assert choose_grid(shapes) == grid


def test_labels_of_one_class_are_refused(drive, tmp_path):
    drive.save(tmp_path, [0])
    cv2.imwrite(str(tmp_path / "labels/0000.png"), np.zeros((144, 192), np.uint8))
    with pytest.raises(InputError, match="at least 2 classes"):
        load_examples(open_dataset(tmp_path))
