"""Frames of other shapes, and frames that are too large to label at once."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from builders import blocky_frame, random_model

from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
from rfseg_ros.datasets.synthetic_fields import countryside
from rfseg_ros.grid import framing
from rfseg_ros.grid.framing import Framing
from rfseg_ros.grid.small_regions import remove_small_regions
from rfseg_ros.grid.working_image import Grid

PLAIN = {"smoothing": False, "blind_check": False}


@pytest.fixture
def cut_small(monkeypatch):
    """From its call on, a frame of a few hundred pixels is cut into windows."""

    def cut():
        monkeypatch.setattr(framing, "MAX_WINDOW_SIDE", 110)
        monkeypatch.setattr(framing, "MARGIN", 40)  # all that two stages can see
        framing.windows_for.cache_clear()

    yield cut
    framing.windows_for.cache_clear()


@pytest.fixture
def scaled(rng):
    return random_model(rng, pyramid_levels=(-1, 0), scale=1.0)


def test_a_wide_frame_is_labelled_as_by_a_model_of_its_shape(drive):
    street, frame = load_model("street"), np.hstack([drive.frame(0)[0]] * 3)
    wide = replace(street, grid=Grid(52, 208), framing=Framing())
    for kind in Segmenter, AnytimeSegmenter:
        segmenter = kind(street)
        segmenter.best_result(drive.frame(0)[0])
        expected = kind(wide).best_result(frame).mask
        assert np.array_equal(segmenter.best_result(frame).mask, expected)
    stretched = Segmenter(replace(street, framing=Framing())).segment(frame)
    assert not np.array_equal(stretched.mask, Segmenter(street).segment(frame).mask)


def test_a_local_model_labels_a_thing_alike_wherever_it_lies(scaled, rng):
    frame, segmenter = blocky_frame(rng, 64, 1000), Segmenter(scaled, quadtree=False, **PLAIN)
    whole, part = (segmenter.segment(each).mask for each in (frame, frame[:, 400:]))
    assert len(np.unique(whole[:, 560:])) > 1
    assert np.array_equal(whole[:, 560:], part[:, 160:])


def test_windows_leave_no_seams(scaled, rng, cut_small):
    frame = blocky_frame(rng, 480, 640)
    segmenters = Segmenter(scaled, quadtree=False, **PLAIN), AnytimeSegmenter(scaled, **PLAIN)
    whole = [result for each in segmenters for result in each.results(frame)]
    cut_small()
    stitched = [result for each in segmenters for result in each.results(frame)]
    stitched.append(segmenters[1].best_result(frame))
    for expected, result in zip([*whole, whole[-1]], stitched, strict=True):
        assert type(result) is not type(expected)
        assert np.array_equal(result.mask, expected.mask)
        assert np.array_equal(pickle.loads(pickle.dumps(result)).confidence, expected.confidence)


@pytest.mark.parametrize("shape", [(1, 1), (7, 900), (240, 320)])
def test_windows_fill_a_mask_of_any_shape(scaled, rng, cut_small, shape):
    frame, segmenter = blocky_frame(rng, 480, 640), Segmenter(scaled, quadtree=False, **PLAIN)
    expected = segmenter.segment(frame, shape).mask
    cut_small()
    mask = segmenter.segment(frame, shape).mask
    assert mask.shape == shape
    assert mask.max() < 3
    assert shape != (240, 320) or np.array_equal(mask, expected)


def test_small_regions_are_removed_from_the_stitched_mask(scaled, rng, cut_small):
    cut_small()
    frame = blocky_frame(rng, 480, 640)
    before, after = (Segmenter(scaled, min_region=n, **PLAIN).segment(frame) for n in (0, 3000))
    remove_small_regions(expected := before.mask.copy(), 3000)
    assert np.array_equal(after.mask, expected)
    assert np.array_equal(after.confidence, before.confidence * (expected == before.mask))


def test_a_covered_part_of_a_mosaic_is_blind_unless_it_is_ignored(scaled, cut_small):
    cut_small()
    frame = np.random.default_rng(0).normal(countryside(0, 640)[0], 6).clip(0, 255).astype("u1")
    frame[400:, 400:] = 0
    result = Segmenter(scaled).segment(frame)
    assert (result.mask[420:, 420:] == 255).all()
    assert (result.mask[:300] != 255).all()
    assert "covered" in result.blindness
    assert result.blind_share == pytest.approx((result.mask == 255).mean(), abs=0.01)
    ignored = np.zeros((8, 8), bool)
    ignored[5:, 5:] = True
    assert not Segmenter(scaled, ignored=ignored).segment(frame).blindness


def test_refining_windows_stops_within_a_stage(scaled, rng, cut_small):
    cut_small()
    answers = iter([False] * 12 + [True])
    segmenter, frame = AnytimeSegmenter(scaled, **PLAIN), blocky_frame(rng, 480, 640)
    assert len(list(segmenter.refine(frame, answers.__next__))) == 1
    assert next(answers, None) is None
