import cv2
import numpy as np
import pytest
from builders import GRIDS, working_image

from rfseg_ros.grid import motion
from rfseg_ros.grid.motion import REACH, SUBCELLS, BlockMatcher
from rfseg_ros.grid.working_image import CELL, INTENSITY, Grid, WorkingImage

GRID = Grid(48, 64)
INNER = np.s_[2:-2, 2:-2]


@pytest.fixture
def texture(rng):
    noise = rng.normal(size=GRID.working_size[::-1])
    blurs = [cv2.GaussianBlur(noise, None, width) * width for width in (3, 10)]
    return (128 + 100 * sum(blurs)).clip(0, 255).astype(np.uint8)


def moved(image, down, right):
    matrix = np.float32([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REFLECT)


def match(*greys, labels=None, quadtree=True):
    """The motion into the last of these images."""
    matcher, image = BlockMatcher(GRID), WorkingImage(GRID)
    labels = np.zeros(GRID, np.uint8) if labels is None else labels
    for number, grey in enumerate(greys):
        image.fill(np.dstack([grey] * 3))
        found = matcher.match(image.pixels, labels, quadtree) if number else None
        if not number:
            matcher.start(image.pixels)
    return found


@pytest.mark.parametrize("grid", GRIDS)
def test_the_grey_image_is_halved_and_has_its_edges_repeated(rng, grid):
    matcher, image = BlockMatcher(grid), working_image(rng, grid)
    matcher.start(image.pixels)
    width, height = grid.working_size
    inside = image.pixels[INTENSITY, 1 : height + 1, 1 : width + 1]
    half = inside.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3))
    beyond = np.subtract(matcher._current.shape, half.shape) - REACH
    expected = np.pad(half, [(REACH, each) for each in beyond], "edge")
    assert abs(matcher._current - expected).max() < 1


@pytest.mark.parametrize("side", [8, 16])
def test_a_difference_is_the_mean_over_eight_rows(rng, side):
    current, previous = rng.integers(256, size=(2, 96, 128), dtype=np.uint8)
    for dy, dx in rng.integers(-REACH, REACH + 1, (20, 2)):
        new = current[40:, 50:][: side : side // 8, :side].astype(int)
        old = previous[40 + dy :, 50 + dx :][: side : side // 8, :side]
        found = motion._difference(current, previous, 40 * 128 + 50, side, dy, dx)
        assert found == pytest.approx(abs(new - old).mean())


def test_mixed_squares_hold_more_than_one_label(rng):
    labels = (rng.random((13, 22)) < 0.05).astype(np.uint8)
    expected = [
        [len(np.unique(labels[y : y + 4, x : x + 4])) > 1 for x in range(0, 22, 4)]
        for y in range(0, 13, 4)
    ]
    assert motion._find_mixed(labels, 4, 4, 6).tolist() == expected


@pytest.mark.parametrize("quadtree", [True, False])
@pytest.mark.parametrize("shift", [(0, 1), (-3, 2.5), (6, -8), (2, 20)])
def test_a_shift_is_found_to_within_a_working_pixel(texture, shift, quadtree):
    found = match(texture, moved(texture, *shift), quadtree=quadtree)
    misses = abs(found.vectors[INNER] * (CELL / SUBCELLS) + shift).max(axis=2)
    assert (misses <= 1).mean() > 0.85
    assert np.median(found.errors[INNER]) < 5
    assert not found.is_still[INNER].any()


def test_an_equal_image_is_still_everywhere(texture):
    assert match(texture, texture, quadtree=False).is_still.all()


def test_noise_is_no_motion(rng, texture):
    noisy = (texture + rng.normal(0, 2, (2, *texture.shape))).clip(0, 255).astype(np.uint8)
    found = match(*noisy)
    assert found.is_still.mean() > 0.95
    assert not found.vectors[found.is_still].any()


def test_a_new_object_matches_poorly(texture):
    changed = texture.copy()
    changed[64:80, 96:112] = 255 * (np.indices((16, 16)).sum(axis=0) // 4 % 2)
    assert np.argwhere(match(texture, changed).errors > 10).tolist() == [[4, 6]]


def test_a_block_that_holds_two_motions_is_split(texture):
    changed = np.hstack([moved(texture, 4, 0)[:, :112], texture[:, 112:]])
    labels = np.tile(np.arange(GRID.columns) >= 28, (GRID.rows, 1)).astype(np.uint8)
    down = match(texture, changed, labels=labels).vectors[2:-2, :, 0]
    assert np.median(down[:, 6]) == pytest.approx(-SUBCELLS, abs=3)
    assert np.median(down[:, 7]) == pytest.approx(0, abs=3)


@pytest.mark.parametrize("grid", GRIDS)
def test_any_frames_give_vectors_within_reach(rng, grid):
    matcher = BlockMatcher(grid)
    matcher.start(working_image(rng, grid).pixels)
    for _ in range(10):
        labels = rng.integers(2, size=grid, dtype=np.uint8)
        found = matcher.match(working_image(rng, grid).pixels, labels)
        assert found.errors.shape == matcher.blocks
        assert abs(found.vectors).max() <= (REACH + 1) * SUBCELLS / 2
        assert found.errors.min() >= 0
