import cv2
import numpy as np
import pytest
from oracles import blur

from rfseg_ros.training.boosted.warping import adjust_colours, blank_buffer, labels_of, warp

EVERY_LABEL = np.ones(256, np.uint8)


def example(rng, width, height):
    image = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    return image, rng.integers(4, size=(height, width), dtype=np.uint8)


@pytest.mark.parametrize(("width", "height"), [(8, 8), (72, 40)])
def test_warping_agrees_with_opencv(rng, width, height):
    (image, labels), buffer = example(rng, width, height), blank_buffer(width, height)
    for _ in range(20):
        linear = np.diag(rng.choice([-1, 1], 2)) + rng.normal(0, 0.2, (2, 2))
        centre = np.array([width, height]) / 2
        matrix = np.float32(
            np.column_stack([linear, centre - linear @ centre + rng.normal(size=2)])
        )
        warp(image, labels, matrix, EVERY_LABEL, buffer)
        xs, ys = np.float32(
            np.tensordot(matrix, [*np.indices(labels.shape)[::-1], labels * 0 + 1], 1)
        )
        colours = cv2.remap(image, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT_101)
        nearest = cv2.remap(labels, xs, ys, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, 255)
        # OpenCV takes places to the nearest 32nd of a pixel.
        assert abs(buffer[1:-1, 1 : width + 1, :3] - colours.astype(int)).max() <= 9
        assert (labels_of(buffer) != nearest).sum() <= 1


def test_whole_pixel_moves_copy_exactly_and_only_the_taken_labels(rng):
    (image, labels), buffer = example(rng, 24, 16), blank_buffer(24, 16)
    taken = np.uint8(np.arange(256) == 2)
    warp(image, labels, np.float32([[-1, 0, 23], [0, 1, 0]]), taken, buffer)
    expected = np.dstack([image, labels]) * (labels == 2)[..., None]
    assert np.array_equal(buffer[1:-1, 1:25], expected[:, ::-1])


def test_no_matrix_reads_outside_the_image(rng):
    (image, labels), buffer = example(rng, 8, 8), blank_buffer(8, 8)
    for scale in 10, 1e4:
        warp(image, labels, np.float32(rng.normal(0, scale, (2, 3))), EVERY_LABEL, buffer)
        assert (labels_of(buffer) == 255).mean() > 0.8


@pytest.mark.parametrize(("sharpening", "lift"), [(0.0, 0.0), (0.8, 0.2), (-0.3, -0.2)])
def test_developing_matches_its_formula(rng, sharpening, lift):
    buffer = rng.integers(256, size=blank_buffer(24, 10).shape, dtype=np.uint8)
    mixing = np.float32(np.eye(3) + rng.normal(0, 0.2, (3, 3)))
    colours = buffer[..., :3].astype(int)
    sharpened = colours + (colours - blur(colours, 1, 1)) * sharpening
    mixed = (sharpened @ mixing.T)[1:-1, 1:25].clip(0)
    expected = (mixed + ((255 * mixed) ** 0.5 - mixed) * lift).clip(0, 255)
    assert abs(adjust_colours(buffer, sharpening, mixing, lift)[..., :3] - expected).max() < 0.6
