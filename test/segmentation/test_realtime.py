import gc
import pickle
import subprocess
import sys
import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest
from builders import CLASS_COUNTS, blocky_frame, random_deep_model, random_model

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.forests.boosted import propagation
from rfseg_ros.grid.working_image import Grid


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


def test_propagation_saves_work_in_a_still_and_in_a_moving_scene(model, drive):
    def share(step, **settings):
        segmenter, shares = Segmenter(model, **settings), []
        for number in range(12):
            segmenter.segment(drive.frame(600 + number * step)[0])
            shares.append(segmenter.classified_share)
        return np.mean(shares[4:])

    assert share(0) == pytest.approx(share(0, propagation=False) / 4)
    assert 0 < share(0.05) < 0.7 * share(0.05, propagation=False)


def test_a_picture_that_stays_the_same_keeps_its_mask(model, frame):
    segmenter = Segmenter(model)
    first, *others = (segmenter.segment(frame).mask for _ in range(10))
    assert max((first != each).mean() for each in others) < 0.001


def test_labels_follow_a_camera_that_pans(model, monkeypatch):
    frame, truth = SyntheticStreet(384, 144).frame(700)

    def errors(**settings):
        segmenter, wrong = Segmenter(model, max_intensity_change=255, **settings), []
        for left in range(60, 130, 5):
            mask = segmenter.segment(frame[:, left:][:, :192]).mask
            wrong.append(mask != truth[:, left:][:, :192])
        return np.mean(wrong[6:])

    following, single = errors(), errors(propagation=False)
    assert following < 1.1 * single
    blend = propagation.blend_moved
    monkeypatch.setattr(
        propagation, "blend_moved", lambda old, vectors, *rest: blend(old, 0 * vectors, *rest)
    )
    assert errors() > 1.2 * following


def test_the_frame_after_a_cut_is_labelled_like_a_single_one(model, frame):
    segmenter, other = Segmenter(model), frame[::-1].copy()
    for _ in range(3):
        segmenter.segment(other)
    assert segmenter.propagated_share == 1
    result = segmenter.segment(frame)
    assert segmenter.propagated_share == 0
    expected = Segmenter(model, propagation=False).segment(frame)
    assert np.array_equal(result.confidence, expected.confidence)


@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("preset", ["fast", "default", "accurate"])
def test_propagation_takes_any_class_count_and_preset(rng, classes, preset):
    model, frame = random_model(rng, classes, trees=200), blocky_frame(rng, 40, 70)
    segmenter = Segmenter(model, preset=preset, blind_check=False, max_intensity_change=200)
    for step in range(6):
        assert segmenter.segment(frame[:, step:][:, :56]).mask.max() < classes
    assert segmenter.propagated_share > 0


def test_the_accurate_preset_runs_every_stage_and_the_fast_one_fewer_cells(model, drive):
    frame, truth = drive.frame(700)
    best = AnytimeSegmenter(model).best_result(frame)
    assert np.array_equal(Segmenter(model, preset="accurate").segment(frame).mask, best.mask)
    fast = Segmenter(model, preset="fast").segment(frame).mask
    smaller = replace(model, grid=Grid(22, 30))
    assert np.array_equal(fast, Segmenter(smaller).segment(frame).mask)
    assert (fast == truth).mean() > 0.85


@pytest.mark.parametrize("stages", [1, 2, 3, 4, 32])
def test_a_single_frame_gets_the_anytime_map_of_its_last_stage(model, frame, stages):
    segmenter = Segmenter(model, stages=stages)
    expected = list(AnytimeSegmenter(model).refine(frame))[:stages][-1]
    assert np.array_equal(segmenter.segment(frame).confidence, expected.confidence)


@pytest.mark.parametrize(
    ("switches", "kernels"),
    [
        (["propagation"], ["motion._shrink"]),
        (["smoothing"], ["smoothing._filter"]),
        (["blind_check"], ["tiles._measure"]),
    ],
)
def test_a_step_that_is_switched_off_does_not_run(model, frame, monkeypatch, switches, kernels):
    for name in kernels:
        monkeypatch.setattr(f"rfseg_ros.grid.{name}", None)
    assert Segmenter(model, **dict.fromkeys(switches, False)).segment(frame).mask.max() < 255
    with pytest.raises(TypeError, match="not callable"):
        Segmenter(model).segment(frame)


def test_a_change_of_colour_alone_shows_within_the_refresh_period(model, frame):
    segmenter, changed = Segmenter(model), frame.copy()
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None]
    changed[100:] = (grey + np.array([-30, 25, -38])).clip(0, 255)[100:]  # the road turns green
    old, fresh = segmenter.segment(frame).mask, Segmenter(model).segment(changed).mask
    assert (old != fresh).mean() > 0.05
    caught_up = [np.array_equal(segmenter.segment(changed).mask, fresh) for _ in range(4)]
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
        (Segmenter, "boosted", {"propagation_rule": "paper"}, "boosted model"),
        (Segmenter, "boosted", {"max_variance": 3}, "boosted model"),
        (Segmenter, "boosted", {"stages": 3, "preset": "fast"}, "preset fast"),
        (Segmenter, "quadtree", {"stages": 3}, "quadtree model"),
        (Segmenter, "quadtree", {"preset": "fast"}, "quadtree model"),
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
