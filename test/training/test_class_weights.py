import numpy as np
import pytest

from rfseg_ros import InputError, Segmenter
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.boosted.class_weights import parse_class_weights
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.fitting import fit

CLASSES = tuple(LabelClass(name, (0, 0, 0)) for name in ("sky", "Rock", "logs, wet"))


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("", (1, 1, 1)),
        ("rock=3,SKY=.5", (0.5, 3, 1)),
        (" logs, wet = 2.5 , sky: 100, ", (100, 1, 2.5)),
    ],
)
def test_weights_are_read_by_name(text, weights):
    assert parse_class_weights(text, CLASSES) == weights


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sky=2, rock", "must read like .* not 'rock'"),
        ("sky=nan", "must read like"),
        ("rocks=2", "names 'rocks', which is no class; did you mean 'Rock'"),
        ("sky=0", "'sky' must be from 0.01 to 100, not 0"),
        ("sky=-1", "not -1"),
        ("sky=101", "not 101"),
    ],
)
def test_bad_weights_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_class_weights(text, CLASSES)


@pytest.mark.parametrize("setting", [{"class_weights": "sky=2"}, {"noisy_labels": True}])
def test_the_papers_forests_refuse_the_settings_of_boosting(setting):
    with pytest.raises(InputError, match="does not apply to the method quadtree"):
        TrainingSettings(method="quadtree", **setting)


@pytest.mark.parametrize(("text", "winner"), [("sky=3", 0), ("rock=3", 1)])
def test_the_heavier_class_wins_where_two_look_the_same(rng, text, winner):
    image = np.full((64, 64, 3), 128, np.uint8)
    pairs = [(image, rng.integers(2, size=(64, 64), dtype=np.uint8)) for _ in range(6)]
    examples = Examples(CLASSES[:2], Grid(16, 16), pairs, np.full(2, 3 * 64 * 64))
    model = fit(examples, TrainingSettings(stages=1, trees=8, class_weights=text))
    assert (Segmenter(model, blind_check=False).segment(image).mask == winner).all()
