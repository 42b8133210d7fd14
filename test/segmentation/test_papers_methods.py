from itertools import count

import numpy as np
import pytest
from builders import blocky_frame, random_deep_model

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter
from rfseg_ros.forests.deep.quadtree_forest import PAPER_GRID
from rfseg_ros.grid.quadtree import find_superpixels
from rfseg_ros.grid.working_image import WorkingImage


@pytest.mark.parametrize("classes", [2, 17, 255])
@pytest.mark.parametrize(
    "settings",
    [{}, {"smoothing_rule": "edges"}, {"baseline_stride": 7}, {"quadtree": False}, {"trees": 1}],
)
@pytest.mark.parametrize("sides", [0, 2])
def test_a_quadtree_model_labels_any_frame(rng, classes, settings, sides):
    segmenter = Segmenter(
        random_deep_model(rng, "quadtree", classes, sides=sides), blind_check=False, **settings
    )
    for shape in (1, 1), (1, 1), (2, 900), (131, 77):
        result = segmenter.segment(blocky_frame(rng, *shape))
        assert result.mask.shape == result.confidence.shape == shape
        assert result.mask.max() < classes


def test_a_superpixel_takes_the_label_of_its_centre_pixel(rng):
    model, frame = random_deep_model(rng, "quadtree", grid=PAPER_GRID), blocky_frame(rng, 512, 512)
    every_pixel = Segmenter(model, baseline_stride=1, blind_check=False).segment(frame)
    (image := WorkingImage(PAPER_GRID)).fill(frame)
    sides = find_superpixels(image.pixels, PAPER_GRID, 16, 49).sides.astype(int)
    result = Segmenter(model, smoothing=False, blind_check=False).segment(frame)
    assert len(np.unique(result.mask)) > 1
    for row, column in np.argwhere(sides):
        size = 4 * sides[row, column]
        top, left = 4 * row // size * size, 4 * column // size * size
        for name in "mask", "confidence":
            centre = getattr(every_pixel, name)[top + size // 2, left + size // 2]
            assert (getattr(result, name)[top : top + size, left : left + size] == centre).all()


@pytest.mark.parametrize(("rule", "refreshes"), [("auto", False), ("drift", True)])
def test_the_papers_propagation_never_classifies_a_still_scene_again(rng, rule, refreshes):
    segmenter = Segmenter(random_deep_model(rng, "quadtree", sides=2), propagation_rule=rule)
    frame = blocky_frame(rng, 40, 56)
    assert np.array_equal(segmenter.segment(frame).mask, segmenter.segment(frame).mask)
    assert (segmenter.classified_share > 0) == refreshes


def test_the_papers_smoothing_suits_a_boosted_model_too(model, drive):
    frame, truth = drive.frame(700)
    mask = Segmenter(model, smoothing_rule="neighbours").segment(frame).mask
    assert not np.array_equal(mask, Segmenter(model).segment(frame).mask)
    assert (mask == truth).mean() > 0.85


def test_class_maps_that_a_level_does_not_read_can_be_left_out(rng, monkeypatch):
    model, frame = random_deep_model(rng, "context", 20), blocky_frame(rng, 40, 56)
    assert 0 < len(model.forest.classes_read(2)) < 20
    lean = [result.confidence for result in AnytimeSegmenter(model).refine(frame)]
    monkeypatch.setattr(type(model.forest), "classes_read", lambda *_: range(20))
    assert np.array_equal(lean, [each.confidence for each in AnytimeSegmenter(model).refine(frame)])


@pytest.mark.parametrize("stride", [1, 3, 64])
@pytest.mark.parametrize("classes", [2, 20])
def test_a_context_model_gives_a_map_a_level_and_a_stop_leaves_nothing_behind(rng, stride, classes):
    def images(results):
        return [(result.mask.tobytes(), result.confidence.tobytes()) for result in results]

    model = random_deep_model(rng, "context", classes)
    frames = [blocky_frame(rng, 31, 47) for _ in "ab"]
    first, second = (images(AnytimeSegmenter(model, stride=stride).refine(each)) for each in frames)
    assert [len(mask) for mask, _ in first] == [31 * 47] * 5
    segmenter, reached = AnytimeSegmenter(model, stride=stride), []
    while 5 not in reached:
        calls = count()
        results = images(segmenter.refine(frames[0], lambda: next(calls) == len(reached)))  # noqa: B023
        assert results == first[: len(results)]
        assert images(segmenter.refine(frames[1])) == second
        reached.append(len(results))
    assert set(reached) == {1, 2, 3, 4, 5}


def test_a_pairing_that_makes_no_sense_is_refused_with_the_reason(rng):
    with pytest.raises(InputError, match="nothing to refine"):
        AnytimeSegmenter(random_deep_model(rng, "quadtree"))
    with pytest.raises(InputError, match="cannot go by superpixels"):
        Segmenter(random_deep_model(rng, "context"))
