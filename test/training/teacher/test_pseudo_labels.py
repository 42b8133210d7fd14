import numpy as np
import pytest
from bags import write_bag
from blind_frames import blind_frames
from networks import ColourNetwork, NoiseNetwork

from rfseg_ros import train
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.synthetic_street import CLASSES
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.images.files import write_image
from rfseg_ros.progress import quietly
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.training import validation
from rfseg_ros.training.examples import load_examples
from rfseg_ros.training.teacher import feature_cache, frames, pseudo_labels
from rfseg_ros.training.teacher.feature_cache import FeatureCache
from rfseg_ros.training.teacher.frames import Frames
from rfseg_ros.training.teacher.pseudo_labels import FULL_TRUST, HALF_TRUST, PseudoLabeller
from rfseg_ros.training.validation import choose_trust

pytestmark = pytest.mark.usefixtures("user_cache")
QUICK = {"stages": 2, "trees": 8}
LABELLED, UNLABELLED = [0, 100, 200, 300], range(10, 400, 20)


def save_frames(folder, images):
    folder.mkdir()
    for number, image in enumerate(images):
        write_image(folder / f"{number}.png", image)
    return folder


@pytest.fixture
def field(drive, tmp_path):
    write_dataset(tmp_path / "field", CLASSES, map(drive.frame, LABELLED), ".png")
    return tmp_path / "field"


@pytest.fixture(scope="module")
def flight(drive, tmp_path_factory):
    images = (drive.frame(distance)[0] for distance in UNLABELLED)
    return save_frames(tmp_path_factory.mktemp("flight") / "flight", images)


def frames_of(dataset, *recordings):
    found = Frames(examples := load_examples(open_dataset(dataset)))
    found.add_recordings(list(map(open_recording, recordings)), quietly)
    return examples, found


def test_blind_frames_and_duplicates_are_not_taught(drive, field, tmp_path, capsys):
    new, labelled = drive.frame(50)[0], drive.frame(100)[0]
    blind = [image for image, _ in blind_frames(new).values()]
    images = [*blind, new, labelled, new + (new < 255), drive.frame(150)[0]]
    _, found = frames_of(field, save_frames(tmp_path / "flight", images))
    assert found.names == ["6", "9"]
    assert "left out 6 frames" in capsys.readouterr().err


def test_recordings_share_a_bounded_number_of_frames(drive, field, flight, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "MOST_FRAMES", 6)
    bag = write_bag(tmp_path / "bag", [drive.frame(500 + 20 * each)[0] for each in range(10)])
    _, found = frames_of(field, flight, bag)
    assert [len(name) == 6 for name in found.names] == [False] * 4 + [True] * 2


@pytest.mark.parametrize(("trust", "repeats"), [(FULL_TRUST, 1), (HALF_TRUST, 5)])
def test_the_users_labels_win_and_are_repeated(drive, flight, tmp_path, rng, trust, repeats):
    pairs = [(image, labels.copy()) for image, labels in map(drive.frame, LABELLED)]
    (_, scribbles), (_, nearly_whole), *_ = pairs
    scribbles[rng.random(scribbles.shape) > 0.05] = 255
    scribbles[0, :20], nearly_whole[:9] = 1, 255  # a road in the sky, and a part left out
    write_dataset(tmp_path / "field", CLASSES, pairs, ".png")
    examples, found = frames_of(tmp_path / "field", flight)
    extended = PseudoLabeller(FeatureCache(ColourNetwork()), found).extend(examples, trust)
    assert len(extended.pairs) == 4 * repeats + 20
    assert np.array_equal(extended.class_pixels, extended.count_pixels().sum(axis=0))
    filled = extended.pairs[0][1]
    assert np.array_equal(filled[scribbles != 255], scribbles[scribbles != 255])
    assert (filled == drive.frame(0)[1]).mean() > 0.9
    assert np.array_equal(extended.pairs[repeats][1], nearly_whole)
    assert (extended.pairs[-1][1] == drive.frame(UNLABELLED[-1])[1]).mean() > 0.9


def test_the_validation_teaches_nothing_near_its_held_out_image(
    drive, field, tmp_path, monkeypatch, teacher_network
):
    held, labels = drive.frame(200)
    shifted = np.roll(held, 8, axis=1)  # too far for a duplicate
    images = [drive.frame(distance)[0] for distance in UNLABELLED]
    images.insert(10, shifted)
    seen = []

    class Watched(pseudo_labels.Teacher):
        def __init__(self, features, labelled, frames, *others):
            seen.append({image.tobytes() for image, _ in [*labelled, *frames]})
            super().__init__(features, labelled, frames, *others)

    monkeypatch.setattr(pseudo_labels, "Teacher", Watched)
    monkeypatch.setattr(validation, "choose_trust", lambda *_: FULL_TRUST)
    trained = train(field, unlabelled=save_frames(tmp_path / "flight", images), **QUICK)
    in_validation, at_the_end = seen
    near = {image.tobytes() for image in [held, *images[8:13]]}
    assert near <= at_the_end
    assert not near & in_validation
    assert len(in_validation) > 8
    scores = trained.validation.scores["Real time"]["classes"]
    assert [row["pixels"] for row in scores] == np.bincount(labels.ravel()).tolist()


def test_a_bad_teacher_is_found_out_and_changes_nothing(field, flight, monkeypatch):
    monkeypatch.setattr(feature_cache, "PretrainedNetwork", NoiseNetwork)
    taught, alone = train(field, unlabelled=[flight], **QUICK), train(field, **QUICK)
    assert (taught.validation.comparison.trust, taught.frames, taught.model.notes) == (0, 0, "")
    assert np.array_equal(taught.model.calibration, alone.model.calibration)
    assert np.array_equal(*(each.model.forest.stages[-1].leaves for each in (taught, alone)))


def test_a_loss_counts_for_more_on_more_images():
    trusts = [choose_trust(*each) for each in [(0.1, 1), (-3, 1), (-3, 25), (-20, 1)]]
    assert trusts == [FULL_TRUST, HALF_TRUST, 0, 0]
