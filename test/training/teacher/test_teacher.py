import time

import cv2
import numpy as np
import pytest
from builders import blocky_frame
from networks import ColourNetwork

from rfseg_ros.training.teacher import feature_cache, refinement, teacher
from rfseg_ros.training.teacher.feature_cache import FeatureCache
from rfseg_ros.training.teacher.linear_head import fit_head
from rfseg_ros.training.teacher.teacher import Teacher, interpolate


@pytest.mark.parametrize(("height", "width", "lanes"), [(1, 1, 16), (5, 23, 16), (17, 9, 48)])
def test_the_refinement_matches_the_oracle(rng, height, width, lanes):
    colours = blocky_frame(rng, height, width).astype(np.float32)
    values = rng.random((height, width, lanes), np.float32)
    affinities = refinement.find_affinities(colours, refinement.OFFSETS)
    found = refinement.weighted_means(values, *affinities)
    for place in np.ndindex(height, width):
        others = tuple((place + refinement.OFFSETS).clip(0, (height - 1, width - 1)).T)
        differences = abs(colours[others] - colours[place]).sum(axis=1)
        fall_off = refinement.FALL_OFF_SHARE * differences.mean() + refinement.LEAST_FALL_OFF
        expected = np.average(values[others], axis=0, weights=np.exp(-differences / fall_off))
        assert found[place] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("edge", [60, 68])
def test_the_refinement_moves_a_border_of_patches_onto_the_edge(edge):
    image = np.zeros((32, 128, 3), np.uint8)
    image[:, edge:] = 40, 200, 90
    patches = np.eye(2, dtype=np.float32)[np.arange(8) // 4][None].repeat(2, axis=0)
    assert (refinement.refine(patches, image).argmax(axis=2) == (np.arange(64) >= edge // 2)).all()


@pytest.mark.parametrize("patches", [(1, 1), (1, 7), (4, 3), (30, 40)])
def test_features_are_interpolated_as_opencv_enlarges_them(rng, patches):
    features, shape = rng.random((*patches, 3), np.float32), (33, 50)
    found = interpolate(features, np.indices(shape).reshape(2, -1), shape)
    assert found == pytest.approx(cv2.resize(features, shape[::-1]).reshape(-1, 3), abs=1e-4)


def test_the_head_finds_the_true_probabilities_and_never_a_class_without_labels(rng):
    inputs = rng.normal(size=(20000, 4))
    odds = np.exp(inputs @ rng.normal(size=(4, 3)) * 0.5)
    chances = odds / odds.sum(axis=1, keepdims=True)
    labels = (chances.cumsum(axis=1) < rng.random((len(chances), 1))).sum(axis=1)
    features = np.column_stack([inputs * [1, 50, 0.1, 3] + 7, np.ones(len(inputs))])
    found = fit_head(features.astype(np.float32), labels, 4, 1e-4, rng)(features)
    assert abs(found[:, :3] - chances).mean() < 0.015
    assert found[:, 3].max() == 0


def features_of(image):
    return ColourNetwork()(image).astype(np.float32)


def test_a_few_dots_teach_whole_frames_at_any_size(drive, rng):
    image, labels = drive.frame(0)
    dots = np.where(rng.random(labels.shape) < 0.02, labels, 255).astype(np.uint8)
    frames = [drive.frame(distance) for distance in (40, 80)]
    fitted = Teacher(features_of, [(image, dots)], frames, labels.max() + 1, rng)
    unseen = map(drive.frame, (120, 160, 500))
    assert np.mean([fitted.label(image) == labels for image, labels in unseen]) > 0.9
    assert (fitted.label(image, (432, 576))[1::3, 1::3] == fitted.label(image)).mean() > 0.999
    assert fitted.doubt(image) < fitted.doubt(255 - image)


def test_a_class_is_learnt_though_its_one_image_is_not_among_the_spaced(rng, monkeypatch):
    monkeypatch.setattr(teacher, "MOST_IMAGES", 2)
    colours = [(0, 0, 0), (0, 0, 200), (0, 200, 0)]
    pairs = [
        (np.full((16, 16, 3), colours[label], np.uint8), np.full((16, 16), label, np.uint8))
        for label in (0, 2, 1)
    ]
    assert (Teacher(features_of, pairs, [], 3, rng).label(pairs[1][0]) == 2).all()


def test_the_cache_answers_for_the_same_network_and_image_alone(rng, user_cache):
    network, image = ColourNetwork(), blocky_frame(rng, 16, 32)
    for _ in range(2):
        assert np.array_equal(FeatureCache(network)(image), features_of(image))
    assert network.calls == 1
    [path] = user_cache.glob("features/*")
    for damaged in b"", path.read_bytes()[:200]:
        path.write_bytes(damaged)
        assert np.array_equal(FeatureCache(network)(image), features_of(image))
    FeatureCache(network)(image.reshape(32, 16, 3))
    network.checksum = b"other weights"
    FeatureCache(network)(image)
    assert network.calls == 5


def test_the_cache_stays_within_its_bound_and_keeps_what_was_used_last(
    rng, user_cache, monkeypatch
):
    monkeypatch.setattr(feature_cache, "MOST_BYTES", 3.5 * 8 * 8 * 48 * 2)
    cache = FeatureCache(network := ColourNetwork())
    first, *others = (blocky_frame(rng, 32, 32) for _ in range(7))
    for image in others:
        cache(first)
        time.sleep(0.02)  # for the file system's clock
        cache(image)
        time.sleep(0.02)
    assert (network.calls, len(list(user_cache.glob("features/*")))) == (7, 3)
