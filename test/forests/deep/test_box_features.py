import cv2
import numpy as np
import pytest
from builders import GRIDS, blocky_frame
from oracles import box_feature, channel_values

from rfseg_ros.forests.deep import channels as c
from rfseg_ros.forests.deep.box_features import FEATURE_UNIT, OPERATIONS, WINDOWS, Integrals
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.training.deep.candidates import context_features, quadtree_features
from rfseg_ros.training.deep.information_gain import measure_candidates


def filled(rng, grid, method, lab=True, class_maps=0):
    integrals = Integrals(grid, method, lab, class_maps)
    frame = blocky_frame(rng, *grid.working_size[::-1])
    integrals.fill(frame)
    return integrals, frame


def halved(image):
    return image.reshape(len(image) // 2, 2, -1, 2, image.shape[2]).mean(axis=(1, 3))


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("lab", [False, True])
def test_colours_match_opencv_and_go_on_beyond_the_edges(rng, grid, lab):
    integrals, frame = filled(rng, grid, "context", lab)
    colours = cv2.cvtColor(frame, cv2.COLOR_BGR2Lab if lab else cv2.COLOR_BGR2RGB)
    padded = np.pad(colours, [(25, 25), (25, 25), (0, 0)], "edge").transpose(2, 0, 1)
    assert abs(channel_values(integrals)[: c.SOBEL_X] - padded).max() <= (3 if lab else 1)


@pytest.mark.parametrize("grid", GRIDS)
def test_the_quadtree_forest_sees_colours_and_gradients_halved(rng, grid):
    integrals, frame = filled(rng, grid.at_level(1), "quadtree", lab=False)
    light = integrals.image.pixels[0, 1:-1, 1 : frame.shape[1] + 1]
    sobels = [
        cv2.Sobel(light, cv2.CV_16S, *way, borderType=cv2.BORDER_REPLICATE)
        for way in [(1, 0), (0, 1)]
    ]
    expected = halved(
        np.dstack([frame[..., ::-1], *((abs(each) // 2).clip(0, 255) for each in sobels)])
    )
    window = WINDOWS["quadtree"]
    padded = np.pad(expected, [(window.rows,) * 2, (window.columns,) * 2, (0, 0)], "edge")
    errors = abs(channel_values(integrals)[: c.POSITION_X] - padded.transpose(2, 0, 1))
    assert errors[: c.SOBEL_X].max() < 2
    assert errors[c.SOBEL_X :].max() < 1


def test_position_and_coarse_class_maps_are_stretched_over_the_image(rng):
    integrals, frame = filled(rng, GRIDS[3], "context", class_maps=1)
    coarse = rng.integers(256, size=(*GRIDS[3], 16), dtype=np.uint8)[..., 5]
    integrals.integrate(c.FIRST_CLASS, coarse)
    inside, (ys, xs) = channel_values(integrals)[:, 25:-25, 25:-25], np.indices(frame.shape[:2])
    assert np.array_equal(inside[c.FIRST_CLASS], coarse[ys // 4, xs // 4])
    assert np.array_equal(inside[c.POSITION_X], 256 * xs // frame.shape[1])
    assert np.array_equal(inside[c.POSITION_Y], 256 * ys // frame.shape[0])


@pytest.mark.parametrize("method", WINDOWS)
def test_each_papers_features_match_plain_means(rng, method):
    integrals, frame = filled(rng, Grid(22, 66), method)
    features = (
        quadtree_features(rng, 200, False)
        if method == "quadtree"
        else context_features(rng, 200, 0)
    )
    assert set(features.operations) == set(OPERATIONS[: 4 + (method == "context")])
    height, width, _ = frame.shape
    ys, xs = np.array(
        [[0, 0], [height - 1, width - 1], *rng.integers([height, width], size=(4, 2))]
    ).T
    values, rows = np.zeros((6, 200), np.int16), np.arange(6)
    places, table = integrals.places(ys, xs), integrals.lay_out(features)
    measure_candidates(integrals.values.ravel(), places, table, 0 * rows, 200, rows, values)
    channels = channel_values(integrals)
    expected = [
        [
            box_feature(channels, WINDOWS[method], y, x, *each)
            for each in zip(*features, strict=True)
        ]
        for y, x in zip(ys, xs, strict=True)
    ]
    assert abs(values - expected).max() < FEATURE_UNIT / 3
