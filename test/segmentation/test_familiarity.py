import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import GRIDS, filled_feature_maps, random_deep_model, random_model

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter, load_model, save_model
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.grid.familiarity import FERNS, LEAST_FACTOR, ONSET, TESTS, Familiarity
from rfseg_ros.grid.feature_maps import IMAGE_MAPS
from rfseg_ros.grid.upsampling import multiply, to_frame_size, with_margin
from rfseg_ros.training.examples import load_examples
from rfseg_ros.training.familiarity import fit_familiarity


def random_familiarity(rng):
    maps = rng.integers(IMAGE_MAPS, size=(FERNS, TESTS), dtype=np.uint8)
    thresholds = rng.integers(80, 180, (FERNS, TESTS), np.uint8)
    return Familiarity(maps, thresholds, np.float32(rng.dirichlet([0.3] * 256, FERNS)), 0.5)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("novelty", [0.7, 0.85, 3])
def test_novelty_and_its_factors_match_the_oracle(rng, grid, novelty):
    maps, familiarity = filled_feature_maps(rng, grid), random_familiarity(rng)
    answers = maps.inside[familiarity.maps, ::2] > familiarity.thresholds[..., None, None]
    leaves = np.packbits(answers, axis=1)[:, 0]
    shares = np.array([np.bincount(each.ravel(), minlength=256) / each.size for each in leaves])
    distance = -np.log(np.sqrt(shares * familiarity.frequencies).sum(axis=1).mean())
    found = replace(familiarity, limit=float(distance / novelty)).judge(maps)
    assert found.value == pytest.approx(novelty, rel=1e-4)
    if novelty < ONSET:
        assert found.confidence_factors() is None
        return
    at = np.arange(FERNS)[:, None, None], leaves
    accounted = np.minimum(familiarity.frequencies[at] / shares[at], 1).mean(axis=0)
    strength = min((novelty - ONSET) / (1 - ONSET), 1)
    expected = 255 * (1 - strength * (1 - np.maximum(accounted, LEAST_FACTOR)))
    assert found.confidence_factors() == pytest.approx(expected, abs=0.6)


@pytest.mark.parametrize(
    ("cells", "shape"), [((1, 1), (8, 8)), ((5, 9), (72, 200)), ((7, 7), (3, 5))]
)
def test_factors_are_stretched_as_opencv_does(rng, cells, shape):
    factors, image = (rng.integers(256, size=each, dtype=np.uint8) for each in (cells, shape))
    multiply(padded := with_margin(image), factors)
    expected = image * cv2.resize(np.float32(factors), shape[::-1]) / 255
    assert to_frame_size(padded, *shape) == pytest.approx(expected, abs=4)


def with_gravel(image, rng):
    """Its lower half is of a texture that the rendered street lacks."""
    half, changed = len(image) // 2, image.copy()
    changed[half:] = cv2.blur(rng.integers(256, size=image[half:].shape, dtype=np.uint8), (3, 1))
    return changed


@pytest.mark.parametrize("kind", [Segmenter, AnytimeSegmenter])
def test_confidence_falls_only_where_an_unfamiliar_frame_differs(model, drive, rng, kind):
    def judge(image):
        return (
            kind(model, blind_check=False, familiarity_check=is_on).best_result(image)
            for is_on in (True, False)
        )

    checked, plain = judge(image := drive.frame(710)[0])
    assert (checked.is_unfamiliar, plain.novelty) == (False, 0)
    assert np.array_equal(checked.confidence, plain.confidence)

    checked, plain = judge(with_gravel(image, rng))
    assert checked.is_unfamiliar
    assert np.array_equal(checked.mask, plain.mask)
    kept = pickle.loads(pickle.dumps(checked)).confidence / np.maximum(plain.confidence, 1)
    assert 0.45 < kept[90:].mean() < 0.6
    assert kept[:50].mean() > 0.75


def test_every_kind_of_forest_judges_a_frame_alike(model, drive, rng):
    image = with_gravel(drive.frame(710)[0], rng)
    others = [random_deep_model(rng, each, grid=model.grid) for each in ("quadtree", "context")]
    others += [random_model(rng, grid=model.grid, pyramid_levels=each) for each in ([0], [0, 1])]
    expected = Segmenter(model, blind_check=False).segment(image).novelty
    for other in others:
        kind = Segmenter if other.is_realtime else AnytimeSegmenter
        segmenter = kind(replace(other, familiarity=model.familiarity), blind_check=False)
        result = segmenter.best_result(image)
        assert result.novelty == expected
        assert result.confidence[100:].max() < 170


def test_one_image_cannot_say_what_is_usual(dataset):
    examples = load_examples(open_dataset(dataset))
    assert fit_familiarity(replace(examples, pairs=[examples.pairs[0]] * 3), examples.grid) is None


def test_a_file_of_version_2_judges_a_frame_as_it_always_has():
    folder = Path(__file__).parents[1] / "fixtures"
    model, frame = load_model(folder / "v2-familiarity.npz"), cv2.imread(str(folder / "frame.png"))
    assert Segmenter(model).segment(frame).novelty == pytest.approx(3.70, abs=0.01)


@pytest.mark.parametrize(
    ("key", "value"),
    [("maps", IMAGE_MAPS), ("frequencies", np.nan), ("frequencies", -1)],
)
def test_a_file_with_bad_ferns_is_refused(model, tmp_path, key, value):
    save_model(model, path := tmp_path / "model.npz")
    arrays = dict(np.load(path))
    arrays[f"familiarity_{key}"][3, 3] = value
    np.savez(path, **arrays)
    with pytest.raises(InputError, match=f"familiarity_{key}"):
        load_model(path)
