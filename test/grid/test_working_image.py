import cv2
import numpy as np
import pytest
from builders import GRIDS
from oracles import doubled

from rfseg_ros import InputError
from rfseg_ros.grid.working_image import Grid, WorkingImage


def resample(frame, width, height):
    for axis, target in (0, height), (1, width):
        source = frame.shape[axis]
        scale = source / target
        centres = (np.arange(target) + 0.5) * scale
        before, after = (
            frame.take((centres + side * max(scale, 1) / 4).astype(int), axis, mode="clip")
            for side in (-1, 1)
        )
        frame = (before.astype(int) + after + 1) // 2
    blue, green, red = frame.transpose(2, 0, 1)
    return np.array([(29 * blue + 150 * green + 77 * red + 128) // 256, red, blue])


@pytest.mark.parametrize("grid", GRIDS)
def test_frames_of_any_size_match_the_oracle(rng, grid):
    image, (width, height) = WorkingImage(grid), grid.working_size
    for shape in (1, 1), (height, width), (2 * height, 2 * width), *rng.integers(1, 400, (6, 2)):
        frame = rng.integers(0, 256, (*shape, 3), np.uint8)
        image.fill(frame)
        expected = np.pad(resample(frame, width, height), [(0, 0), (1, 1), (1, 1)], "edge")
        assert np.array_equal(image.pixels[:, :, : width + 2], expected)


@pytest.mark.parametrize("grid", GRIDS)
def test_zooming_either_way_matches_its_oracle(rng, grid):
    def filled(grid):
        image, (width, height) = WorkingImage(grid), grid.working_size
        image.fill(rng.integers(0, 256, (height, width, 3), np.uint8))
        return image, image.pixels[:, 1:-1, 1 : width + 1].transpose(1, 2, 0).astype(float)

    (small, few), (large, many) = filled(grid), filled(grid.at_level(1))
    halved = (many[::2, ::2] + many[::2, 1::2] + many[1::2, ::2] + many[1::2, 1::2]) / 4
    for source, expected in (small, doubled(few)), (large, halved):
        target = WorkingImage(large.grid if source is small else grid)
        target.fill_from(source)
        padded = np.pad(expected.transpose(2, 0, 1), [(0, 0), (1, 1), (1, 1)], "edge")
        assert abs(target.pixels[:, :, : padded.shape[2]] - padded).max() <= 0.5


@pytest.mark.parametrize("width", [1, 21, 90])
def test_views_of_other_layouts_give_the_pixels_of_their_copies(rng, width):
    image, expected = WorkingImage(Grid(5, 7)), WorkingImage(Grid(5, 7))
    four = rng.integers(0, 256, (33, width + 3, 4), np.uint8)[:, :width]
    three, grey = four[..., :3].copy(), four[..., :1].copy()
    views = four[..., :3], four[..., 2::-1], three[..., ::-1], three[::-1], three[:, ::-1]
    for view in *views, three[::2, ::2], three.swapaxes(0, 1), np.broadcast_to(grey, three.shape):
        image.fill(view)
        expected.fill(view.copy())
        assert np.array_equal(image.pixels, expected.pixels)


def test_halving_agrees_with_opencv(rng):
    frame, image = rng.integers(0, 256, (80, 160, 3), np.uint8), WorkingImage(Grid(10, 20))
    image.fill(frame)
    grey = cv2.cvtColor(
        cv2.resize(frame, (80, 40), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY
    )
    assert abs(image.pixels[0, 1:41, 1:81] - grey.astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "NumPy array"),
        (np.zeros((4, 4), np.uint8), "uint8 BGR"),
        (np.zeros((4, 4, 4), np.uint8), "uint8 BGR"),
        (np.zeros((4, 4, 3), np.float32), "not float32"),
        (np.zeros((0, 4, 3), np.uint8), "not 4x0"),
        (np.zeros((1, 20000, 3), np.uint8), "not 20000x1"),
    ],
)
def test_a_bad_frame_is_refused(frame, cause):
    with pytest.raises(InputError, match=cause):
        WorkingImage(Grid(2, 2)).fill(frame)
