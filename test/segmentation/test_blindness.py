from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from blind_frames import blind_frames, noisy, partly_blind_frames
from builders import working_image

from rfseg_ros import AnytimeSegmenter, Segmenter, load_model, save_model
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.grid.blindness import sample_low_texture
from rfseg_ros.grid.featureless import find_regions
from rfseg_ros.grid.low_texture import MOST_SAMPLES, LowTexture, resembles_any
from rfseg_ros.grid.tiles import Tiles
from rfseg_ros.grid.working_image import Grid, WorkingImage
from rfseg_ros.labels import LabelClass
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.fitting import fit

GRIDS = [Grid(4, 4), Grid(9, 13), Grid(16, 64), Grid(21, 65), Grid(90, 120)]


@pytest.fixture(scope="module")
def frame():
    return SyntheticStreet(640, 480).frame(700)[0]


def results(model, frame, **settings):
    """Of each segmenter that can run the model."""
    found = [Segmenter(model, **settings).segment(frame)] if model.is_realtime else []
    if model.refinements:
        found += AnytimeSegmenter(model, **settings).refine(frame)
    return found


@pytest.mark.parametrize("grid", GRIDS)
def test_tiles_match_the_oracle(rng, grid):
    image, tiles = working_image(rng, grid), Tiles(grid)
    tiles.fill(image.pixels)

    def blocks(values):
        return values.reshape(len(values) // 4, 4, -1, 4).mean(axis=(1, 3))

    cells = blocks(image.pixels[0, -1 - 16 * tiles.rows : -1, 1 : 1 + 16 * tiles.columns])
    laplacian = cv2.Laplacian(cells, -1, borderType=cv2.BORDER_REPLICATE)
    vertical = np.diff(cells, axis=0, prepend=cells[:1])
    expected = np.array([blocks(each) for each in (cells, abs(laplacian), abs(vertical))])
    assert np.array_equal(tiles.values[..., : tiles.columns], expected)

    chosen = rng.random(expected.shape[1:]) < 0.8
    chosen[0, 0] = True
    (mean, detail, _), (_, red, blue) = expected[:, chosen], tiles.colours(image.pixels)[:, chosen]
    ranked, twentieth = np.sort(detail * 4 // 1).clip(0, 255) / 4, int(np.ceil(detail.size / 20))
    tints = [(each.mean() + 8) / (mean.mean() + 8) for each in (red, blue)]
    rows = [row[where] for row, where in zip(expected[0], chosen, strict=True) if where.any()]
    in_rows = np.concatenate([row - row.mean() for row in rows]).std()
    statistics, *others = tiles.summarise(image.pixels, chosen)
    wanted = [mean.mean(), *tints, detail.mean(), ranked[-twentieth]]
    wanted.append(min(in_rows / max(detail.mean(), 1e-3), 1))
    assert statistics == pytest.approx(wanted, abs=1e-3)
    assert others == pytest.approx([ranked[twentieth - 1], mean.std(), in_rows], abs=1e-3)


def random_tiles(rng, rows, columns):
    """Pixels, the red and blue of each tile, and values on both sides of every limit."""
    red, blue = rng.choice([100, 110, 130], (2, rows, columns)) + rng.integers(-9, 9, (2, 1, 1))
    pixels = np.uint8([red, red, blue]).repeat(16, axis=1).repeat(16, axis=2)
    pixels = np.pad(pixels, [(0, 0), (1, 1), (1, 1)])
    choices = (
        rng.choice([60, 200]) + np.array([0, 0, 0, 0.25, 0.5]),
        [0.5, 0.8, 2, 5, 30],
        [0, *[1] * 9],
    )
    values = np.float32([rng.choice(each, (rows, columns)) for each in choices])
    return pixels, red, blue, values


@pytest.mark.parametrize("seed", range(20))
def test_regions_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    rows, columns, least = rng.integers(1, 24, 3)
    pixels, red, blue, values = random_tiles(rng, rows, columns)
    mean, detail, vertical = values
    padded = np.pad(mean, 1, "edge")
    beside = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    even = (detail < 6) & (abs(beside - mean).max(axis=0) < 0.35)
    featureless = (detail < 0.6) | (vertical == 0) | even | (detail < 3) & (red > blue + 15)
    known, seen = rng.random((2, 16, 16, 16)) < 0.1, rng.random((rows, columns)) < 0.9
    featureless &= seen & ~known[np.uint8(vertical == 0), red // 16, red // 16, blue // 16]
    count, numbers = cv2.connectedComponents(np.uint8(featureless), connectivity=4)
    expected = np.zeros((rows, columns), bool)
    for region in (numbers == number for number in range(1, count)):
        is_sky = mean[region].mean() >= 170 or (blue - red)[region].mean() >= 12
        weight = np.where(vertical == 0, 3, 1)[region].sum()
        if weight >= least // 4 and (region[-1, [0, -1]].any() or not is_sky):
            expected |= region
    regions = np.ones((rows, columns), bool)
    assert find_regions(pixels, values, least // 4, seen, known, regions) == expected.any()
    assert np.array_equal(regions, expected)


def test_statistics_resemble_a_sample_only_if_all_of_them_do():
    grass = np.float32([100, 0.7, 0.4, 4, 6, 0.5])
    samples = np.float32([[9, 1, 1, 0, 0, 0], grass])
    for gain in 0.6, 1, 1.8:
        assert resembles_any(grass * np.float32([gain, 1.1, 0.9, gain, gain, 1]), samples)
    for factors in np.diag([0.3, 1.2, 0.8, 4, 0.2, 0.3]) + 1 - np.eye(6):
        assert not resembles_any(grass * np.float32(factors), samples)
    assert not resembles_any(grass, samples[:0])


@pytest.mark.parametrize("name", ["street", "street-quadtree", "street-context", "v1", "trained"])
def test_a_blind_frame_is_unlabeled_with_its_cause(model, frame, name):
    fixture = Path(__file__).parents[1] / "fixtures/v1-boosted.npz"
    model = model if name == "trained" else load_model(fixture if name == "v1" else name)
    for kind, (blind, cause) in blind_frames(frame).items():
        if (name, kind) == ("v1", "smear"):  # which its few cells cannot tell from a sharp frame
            continue
        found = results(model, blind, min_region=50)
        assert len(found) == model.is_realtime + model.refinements
        for result in found:
            assert result.mask.shape == frame.shape[:2]
            assert (result.mask.min(), result.confidence.max(), result.blind_share) == (255, 0, 1)
            assert cause in result.blindness, kind


def test_only_the_torn_or_covered_part_is_unlabeled(frame):
    for kind, (faulty, where) in partly_blind_frames(frame).items():
        near = cv2.dilate(np.uint8(where), np.ones((129, 129), np.uint8)) > 0
        for result in results(load_model("street"), faulty):
            unlabeled = result.mask == 255
            assert unlabeled[where].mean() > 0.99, kind
            assert not unlabeled[~near].any(), kind
            assert not result.confidence[unlabeled].any()
            assert result.blind_share == pytest.approx(unlabeled.mean(), abs=0.01)
            assert "torn or covered" in result.blindness


def test_a_sharp_bonnet_or_caption_does_not_hide_a_blind_camera(frame):
    street, ignored = load_model("street"), np.indices((48, 64))[1] < 16
    for kind, (blind, _) in blind_frames(frame).items():
        blind[:30], blind[-72:] = frame[200:230], frame[-72:]
        if kind != "smear":  # which is told from a smooth scene only if it covers everything
            assert Segmenter(street).segment(blind).mask[30:-72].min() == 255, kind
    for kind, (blind, _) in blind_frames(frame).items():
        blind[:, :160] = frame[:, :160]
        assert Segmenter(street).segment(blind).blind_share < 1, kind
        assert Segmenter(street, ignored=ignored).segment(blind).blind_share == 1, kind


def test_an_ignored_part_is_not_reported_as_covered(frame):
    faulty, where = partly_blind_frames(frame)["black tape"]
    assert not Segmenter(load_model("street"), ignored=where).segment(faulty).blindness


def test_static_with_rolling_bands_is_blind(frame):
    bands = 25 * np.sin(np.arange(len(frame)) / 40)[:, None, None]
    static = noisy(np.full(frame.shape, 128) + bands, 50)
    assert "noise" in Segmenter(load_model("street")).segment(static).blindness


def test_the_first_good_frame_is_labelled_afresh(frame):
    segmenter = Segmenter(load_model("street"))
    expected = segmenter.segment(frame)
    assert not expected.blindness
    for faulty, _ in (blind_frames(frame) | partly_blind_frames(frame)).values():
        segmenter.segment(faulty)
        assert np.array_equal(segmenter.segment(frame).confidence, expected.confidence)


def test_the_check_can_be_switched_off(model, frame):
    for result in results(model, 0 * frame, blind_check=False):
        assert (result.blindness, result.mask.max() < 255) == ("", True)


def meadow(seed):
    """Even grass from above, whose right half is a little yellower."""
    blades = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 12, (144, 192)), (0, 0), 1.5)
    labels = np.uint8(np.indices(blades.shape)[1] >= 96)
    colours = np.array([(40, 110, 60), (30, 106, 74)])[labels]
    return noisy(colours + blades[..., None], 1), labels


def test_a_model_takes_its_limits_from_its_own_images(tmp_path):
    classes = LabelClass("grass", (0, 255, 0)), LabelClass("hay", (255, 255, 0))
    white = np.full((144, 192, 3), 255, np.uint8), meadow(0)[1]  # which must not count as normal
    examples = Examples(classes, Grid(36, 48), [*map(meadow, range(4)), white], np.ones(2, int))
    save_model(fit(examples, TrainingSettings(stages=1, trees=16)), tmp_path / "meadow.npz")
    model, (unseen, truth) = load_model(tmp_path / "meadow.npz"), meadow(9)
    assert Segmenter(replace(model, low_texture=LowTexture())).segment(unseen).blind_share == 1
    assert (Segmenter(model).segment(unseen).mask == truth).mean() > 0.9
    assert not Segmenter(model).segment(np.uint8(unseen * 0.7)).blindness
    for kind, (blind, _) in blind_frames(unseen).items():
        assert Segmenter(model).segment(blind).blind_share == 1, kind
    for fill in 0, 128, 255:
        unseen[60:] = fill
        assert Segmenter(model).segment(unseen).mask[60:].min() == 255


def test_a_flat_region_that_the_training_images_have_is_a_picture(frame):
    street, faults = load_model("street"), partly_blind_frames(frame)
    floor, _ = faults["torn, green"]
    model = replace(street, low_texture=low_texture_of(street.grid, [floor]))
    assert not Segmenter(model).segment(floor).blindness
    assert Segmenter(model).segment(faults["torn, grey"][0]).blindness
    assert Segmenter(model).segment(np.full_like(floor, floor[-1, -1])).blind_share == 1


def test_the_samples_of_many_images_are_bounded(rng):
    frames = [noisy(np.full((64, 64, 3), rng.integers(9, 240, 3)), 4) for _ in range(900)]
    assert 99 < len(low_texture_of(Grid(16, 16), frames).frames) <= MOST_SAMPLES


def low_texture_of(grid, frames):
    images = [WorkingImage(grid) for _ in frames]
    for image, frame in zip(images, frames, strict=True):
        image.fill(frame)
    return sample_low_texture(images)
