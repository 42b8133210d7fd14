import gc
import pickle
import subprocess
import sys
import weakref
from dataclasses import replace

import numpy as np
import pytest
from builders import CLASS_COUNTS, blocky_frame, random_deep_model, random_model

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter
from rfseg_ros.datasets.synthetic_street import SyntheticStreet


@pytest.fixture
def frame(drive):
    return drive.frame(600)[0]


def recoloured(frame):
    """Much more red and less green, at nearly the same intensity."""
    return (frame + np.array([0, -20, 39])).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("size", [(192, 144), (333, 250), (960, 720)])
def test_an_unseen_stretch_of_road_is_labelled_well_at_any_size(model, size):
    frame, truth = SyntheticStreet(*size).frame(700)
    assert (Segmenter(model).segment(frame).mask == truth).mean() > 0.9


@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_any_frame_and_class_count_gives_whole_images(rng, classes):
    segmenter = Segmenter(random_model(rng, classes), blind_check=False)
    for shape in (1, 1), (2, 900), (900, 2), *rng.integers(1, 300, (5, 2)):
        result = segmenter.segment(blocky_frame(rng, *shape))
        for image in result.mask, result.confidence:
            assert (image.shape, image.dtype) == (tuple(shape), np.uint8)
            assert image.flags.c_contiguous
        assert result.mask.max() < classes


def test_views_give_the_same_mask_and_stay_writable(model, frame):
    expected = Segmenter(model).segment(frame).mask
    padded = np.pad(frame, [(0, 0), (0, 5), (0, 1)])[:, :-5, :3]
    read_only = np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape)
    for view in padded, read_only, np.asfortranarray(frame):
        assert np.array_equal(Segmenter(model).segment(view).mask, expected)
    assert frame.flags.writeable


def test_later_frames_leave_a_result_as_it_is(model, frame):
    expected, segmenter = Segmenter(model).segment(frame), Segmenter(model)
    result = segmenter.segment(frame)
    segmenter.segment(255 - frame)
    assert np.array_equal(result.mask, expected.mask)
    assert np.array_equal(result.confidence, expected.confidence)


def test_the_quadtree_and_propagation_each_save_work(model, frame):
    def share(**settings):
        segmenter = Segmenter(model, stages=1, **settings)
        masks = [segmenter.segment(frame).mask for _ in range(2)]
        assert np.array_equal(*masks)
        return segmenter.classified_share

    assert share(quadtree=False, propagation=False) == 1
    assert 2 * share() < share(propagation=False) < 0.9


@pytest.mark.parametrize("stages", [1, 2, 3, 4, 32])
def test_without_its_savings_it_gives_the_anytime_map_of_its_last_stage(model, frame, stages):
    segmenter = Segmenter(model, stages=stages, quadtree=False, propagation=False)
    expected = list(AnytimeSegmenter(model).refine(frame))[:stages][-1]
    assert np.array_equal(segmenter.segment(frame).confidence, expected.confidence)


@pytest.mark.parametrize(
    ("switches", "kernels"),
    [
        (["quadtree"], ["quadtree._split"]),
        (["propagation"], ["propagation._compare"]),
        (["smoothing"], ["smoothing._filter"]),
        (["blind_check"], ["tiles._measure"]),
        (["quadtree", "propagation"], ["quadtree._sum_cells"]),
    ],
)
def test_a_step_that_is_switched_off_does_not_run(model, frame, monkeypatch, switches, kernels):
    for name in kernels:
        monkeypatch.setattr(f"rfseg_ros.grid.{name}", None)
    assert Segmenter(model, **dict.fromkeys(switches, False)).segment(frame).mask.max() < 255
    with pytest.raises(TypeError, match="not callable"):
        Segmenter(model).segment(frame)


def test_a_change_of_colour_alone_shows_within_the_refresh_period(model, frame):
    segmenter, changed = Segmenter(model), recoloured(frame)
    fresh = Segmenter(model).segment(changed).confidence
    segmenter.segment(frame)
    caught_up = [np.array_equal(segmenter.segment(changed).confidence, fresh) for _ in range(4)]
    assert caught_up == [False, False, False, True]


def test_reset_and_a_new_size_forget_the_previous_frame(model, frame):
    changed = recoloured(frame)
    for interrupt, following in (Segmenter.reset, changed), (id, changed.repeat(2, axis=0)):
        segmenter = Segmenter(model)
        segmenter.segment(frame)
        interrupt(segmenter)
        fresh = Segmenter(model).segment(following)
        assert np.array_equal(segmenter.segment(following).confidence, fresh.confidence)


@pytest.mark.parametrize("threshold", [0.7, 1])
def test_unsure_pixels_are_unlabeled(model, frame, threshold):
    plain = Segmenter(model).segment(frame)
    unsure = plain.confidence / 255 < threshold
    assert 0 < unsure.mean() < 1
    strict = Segmenter(model, min_confidence=threshold).segment(frame)
    assert np.array_equal(strict.mask, np.where(unsure, 255, plain.mask))


@pytest.mark.parametrize(
    "settings",
    [
        {"min_confidence": 50},
        {"max_variance": float("nan")},
        {"max_variance": True},
        {"stages": 0},
        {"refresh_period": 0},
        {"refresh_period": 1.5},
        {"quadtree": "false"},
    ],
)
def test_a_wrong_setting_is_named(model, settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must be"):
        Segmenter(model, **settings)


@pytest.mark.parametrize(
    ("kind", "method", "settings", "case"),
    [
        (Segmenter, "boosted", {"trees": 3}, "boosted model"),
        (Segmenter, "boosted", {"baseline_stride": 3}, "boosted model"),
        (Segmenter, "boosted", {"refresh_period": 3, "propagation_rule": "paper"}, "paper"),
        (Segmenter, "quadtree", {"stages": 3}, "quadtree model"),
        (Segmenter, "quadtree", {"min_run": 3}, "quadtree model"),
        (Segmenter, "quadtree", {"refresh_period": 3}, "paper"),
        (Segmenter, "quadtree", {"max_variance": 3, "baseline_stride": 3}, "baseline_stride"),
        (AnytimeSegmenter, "boosted", {"stride": 3}, "boosted model"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(rng, kind, method, settings, case):
    model = random_model(rng) if method == "boosted" else random_deep_model(rng, method)
    with pytest.raises(InputError, match=f"{next(iter(settings))} does not apply .*{case}"):
        kind(model, **settings)


def test_a_misspelt_setting_is_refused_with_the_right_name(model):
    for kind in Segmenter, AnytimeSegmenter:
        with pytest.raises(InputError, match="did you mean 'min_confidence'"):
            kind(model, min_confidnce=0.5)


def test_a_setting_that_cannot_change_between_frames_is_refused(model):
    segmenter = Segmenter(model)
    with pytest.raises(InputError, match="stages can only be set when"):
        segmenter.settings = replace(segmenter.settings, stages=1)


def each_kind(rng, frame):
    """Every pairing of a segmenter and a method, with its results of a frame."""
    for model in random_model(rng), random_deep_model(rng, "quadtree"):
        yield (segmenter := Segmenter(model)), [segmenter.segment(frame)]
    for model in random_model(rng), random_deep_model(rng, "context"):
        yield (segmenter := AnytimeSegmenter(model)), list(segmenter.refine(frame, lambda: True))


def test_a_dropped_segmenter_is_freed_at_once(rng, frame):
    list(each_kind(rng, frame))  # compiling keeps references to its callers
    gc.disable()
    try:
        dropped = [weakref.ref(segmenter) for segmenter, _ in each_kind(rng, frame)]
        assert [each() for each in dropped] == [None] * 4
    finally:
        gc.enable()


def test_a_result_can_be_pickled_before_its_confidence_is_read(rng, frame):
    for picture in frame, 0 * frame:
        for _, [result] in each_kind(rng, picture):
            copy = pickle.loads(pickle.dumps(result))
            assert copy.blindness == result.blindness
            assert np.array_equal([copy.mask, copy.confidence], [result.mask, result.confidence])


def test_the_library_starts_no_thread_and_touches_neither_opencv_nor_ros():
    program = """
import os, sys, numpy
threads, environment = os.listdir("/proc/self/task"), dict(os.environ)
from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
frame = numpy.random.default_rng(0).integers(256, size=(90, 120, 3), dtype="u1")
frame = frame.repeat(8, 0).repeat(8, 1) // 4 + numpy.uint8(numpy.arange(960) // 8)[:, None]
list(AnytimeSegmenter(load_model("street")).refine(frame))
assert Segmenter(load_model("street")).segment(frame).confidence.any()
if "scipy" not in sys.modules:  # numba loads it if it can, with a pool that stays idle
    assert os.listdir("/proc/self/task") == threads
assert os.environ == environment
print(sorted({"cv2", "rclpy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
