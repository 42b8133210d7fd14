import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, random_scores
from oracles import softmax

from rfseg_ros.grid.upsampling import to_frame_size, upsample_confidence, upsample_labels


def corners(values):
    """For each working pixel, the values of the four cells around it, each with its weight."""
    sides = []
    for cells in values.shape[:2]:
        place = (np.arange(4 * cells) + 0.5) / 4 - 0.5
        before = np.floor(place).astype(int)
        after, weight = (before + 1).clip(0, cells - 1), place - before
        sides.append([(before.clip(0), 1 - weight), (after, weight)])
    return [
        (values[np.ix_(rows, columns)], np.outer(row_weights, column_weights)[..., None])
        for rows, row_weights in sides[0]
        for columns, column_weights in sides[1]
    ]


def interpolate(values):
    return sum(corner * weight for corner, weight in corners(values))


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_labels_and_confidence_match_bilinear_interpolation(rng, grid, classes):
    scores, (width, height) = random_scores(rng, grid, classes), grid.working_size
    scores[: grid.rows // 2, : grid.columns // 2, 1] += 2000  # an area of one class
    padded = upsample_labels(scores)
    real = scores[..., :classes]
    candidates = np.dstack([corner.argmax(axis=2) for corner, _ in corners(real)])
    best = np.take_along_axis(interpolate(real), candidates, 2).argmax(axis=2)
    labels = np.take_along_axis(candidates, best[..., None], 2)
    assert np.array_equal(to_frame_size(padded, height, width), labels[..., 0])
    probability = np.take_along_axis(interpolate(softmax(real)), labels, 2)[..., 0]
    confidence = to_frame_size(upsample_confidence(scores, padded), height, width)
    assert abs(confidence - 255 * probability).max() < 1.1


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("change", [0.01, 1])
def test_any_frame_size_takes_the_pixel_under_its_centre(rng, grid, change):
    padded, (width, height) = upsample_labels(random_scores(rng, grid, 2)), grid.working_size
    padded[:] = np.cumsum(rng.random(padded.shape) < change).reshape(padded.shape) % 251
    for size in (1, 1), (3, 4000), (2 * height, 2 * width), *rng.integers(1, 600, (8, 2)):
        rows, columns = (
            (2 * np.arange(target) + 1) * source // (2 * target)
            for source, target in zip((height, width), size, strict=True)
        )
        assert np.array_equal(to_frame_size(padded, *size), padded[np.ix_(rows + 2, columns + 2)])
