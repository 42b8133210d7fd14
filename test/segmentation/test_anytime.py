from itertools import count, islice, pairwise

import numpy as np
import pytest
from builders import CLASS_COUNTS, blocky_frame, random_model

from rfseg_ros import AnytimeSegmenter, InputError
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.forests.boosted import oblivious_trees


@pytest.fixture
def frames(rng):
    return blocky_frame(rng, 50, 70), blocky_frame(rng, 64, 48)


def images(results):
    return [(result.mask.tobytes(), result.confidence.tobytes()) for result in results]


def true_at(call):
    calls = count()
    return lambda: next(calls) == call


def test_an_unseen_stretch_of_road_gets_better_with_each_finer_grid(model):
    frames = [SyntheticStreet(333, 250).frame(distance) for distance in (600, 700, 800)]
    segmenter = AnytimeSegmenter(model)
    right = [[(r.mask == truth).mean() for r in segmenter.refine(frame)] for frame, truth in frames]
    coarse, normal, _, fine = np.mean(right, axis=0)
    assert 0.85 < coarse < normal < fine


@pytest.mark.parametrize("classes", CLASS_COUNTS)
@pytest.mark.parametrize("pyramid_levels", [(0,), (1,), (-1, -1, 1), (-1, 0, 0, 1, 1)])
def test_every_stage_gives_whole_images_of_the_frames_size(rng, classes, pyramid_levels):
    segmenter = AnytimeSegmenter(
        random_model(rng, classes, pyramid_levels=pyramid_levels), blind_check=False
    )
    for shape in (1, 1), (2, 900), (131, 77):
        results = list(segmenter.refine(blocky_frame(rng, *shape)))
        assert len(results) == len(pyramid_levels)
        for result in results:
            assert result.mask.shape == result.confidence.shape == shape
            assert result.mask.max() < classes


def test_a_stage_runs_only_when_its_result_is_asked_for(rng, frames, monkeypatch):
    add_leaves, passes = oblivious_trees._add_leaves, []
    monkeypatch.setattr(
        oblivious_trees, "_add_leaves", lambda *all_: passes.append(add_leaves(*all_))
    )
    results = AnytimeSegmenter(random_model(rng)).refine(frames[0])
    for stages_run in range(4):
        assert len(passes) == stages_run
        next(results)


@pytest.mark.parametrize("smoothing", [False, True])
def test_later_stages_and_frames_leave_a_result_as_it_is(rng, frames, smoothing):
    segmenter = AnytimeSegmenter(random_model(rng), smoothing=smoothing)
    read_at_once = images(segmenter.refine(frames[0]))
    results = list(segmenter.refine(frames[0]))
    list(segmenter.refine(frames[1]))
    assert images(results) == read_at_once
    assert len(set(read_at_once)) == 4


def test_the_frame_is_read_at_once(rng, frames):
    segmenter = AnytimeSegmenter(random_model(rng))
    expected, results = images(segmenter.refine(frames[0])), segmenter.refine(frames[0])
    frames[0][:] = 0
    assert images(results) == expected


def test_a_stop_at_any_step_ends_the_work_there_and_leaves_nothing_behind(rng, frames, monkeypatch):
    monkeypatch.setattr(oblivious_trees, "_SLICE", 0)  # slices of 8 trees, as in a long stage
    model = random_model(rng, trees=24)
    interrupted, following = (images(AnytimeSegmenter(model).refine(frame)) for frame in frames)
    segmenter, reached = AnytimeSegmenter(model), []
    while 4 not in reached:
        results = images(segmenter.refine(frames[0], true_at(len(reached))))
        assert results == interrupted[: len(results)]
        assert images(segmenter.refine(frames[1])) == following
        reached.append(len(results))
    assert reached[0] == 1
    assert all(later - earlier in (0, 1) for earlier, later in pairwise(reached))
    # Each later stage can stop before it, after its context, and after each of its three slices.
    assert all(reached.count(stages) >= 5 for stages in (1, 2, 3))


@pytest.mark.parametrize("taken", [0, 1])
def test_starting_on_another_frame_ends_the_results_of_the_last(rng, frames, taken):
    segmenter = AnytimeSegmenter(random_model(rng))
    expected = images(segmenter.refine(frames[1]))
    older = segmenter.refine(frames[0])
    assert len(list(islice(older, taken))) == taken
    newer = segmenter.refine(frames[1])
    first = next(newer)
    assert list(older) == []
    assert images([first, *newer]) == expected


def test_unsure_pixels_are_unlabeled_at_every_stage(rng, frames):
    for result in AnytimeSegmenter(random_model(rng), min_confidence=0.6).refine(frames[0]):
        assert np.array_equal(result.mask == 255, result.confidence < 153)
        assert (result.mask == 255).any()


def test_a_bad_frame_is_refused(rng):
    with pytest.raises(InputError, match="uint8 BGR"):
        AnytimeSegmenter(random_model(rng)).refine(np.zeros((4, 4), np.uint8))
