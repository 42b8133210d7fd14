from pathlib import Path

import cv2
import numpy as np
import pytest

from rfseg_ros.evaluation.duplicates import fingerprint, group_duplicates, have_duplicates

CHANGES = {
    "copied": lambda image: image,
    "recompressed": lambda image: cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_COLOR
    ),
    "resized": lambda image: cv2.resize(image, (100, 100)),
    "brighter": lambda image: cv2.convertScaleAbs(image, alpha=1.1, beta=10),
    "shifted": lambda image: image[2:, 3:],
}


def scene(rng, contrast=60):
    blobs = cv2.resize(rng.normal(size=(24, 32, 3)), (320, 240), interpolation=cv2.INTER_CUBIC)
    return (120 + contrast * blobs).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_a_duplicate_however_it_is_flipped_or_turned(rng, change):
    images = [scene(rng) for _ in range(8)]
    turned = [np.rot90(image[:, :: (-1) ** (at // 4)], at) for at, image in enumerate(images)]
    copies = [CHANGES[change](np.ascontiguousarray(image)) for image in turned]
    assert group_duplicates(fingerprint(images + copies)).tolist() == [*range(8)] * 2


def test_distinct_images_of_little_or_no_texture_are_no_duplicates(rng):
    faint = [scene(rng, contrast=2) for _ in range(10)]
    plain = [np.full((240, 320, 3), 10 * level, np.uint8) for level in range(10)]
    horizons = [cv2.rectangle(plain[5].copy(), (0, 0), (320, y), (255,) * 3, -1) for y in (30, 90)]
    images = faint + plain + horizons
    assert group_duplicates(fingerprint(images * 2)).tolist() == [*range(22)] * 2


def test_a_slow_pan_does_not_chain_into_one_group(rng):
    panorama = np.hstack([scene(rng), scene(rng)])
    fingerprints = fingerprint(panorama[:, left : left + 320] for left in range(0, 320, 2))
    assert have_duplicates(fingerprints[1:2], fingerprints[:1]).all()
    assert np.bincount(group_duplicates(fingerprints)).max() <= 8


def test_fingerprints_stay_those_that_saved_models_hold():
    frame = cv2.imread(str(Path(__file__).parents[1] / "fixtures/frame.png"))
    saved = bytes.fromhex("281648e564c232ff46c9e568661349ffb05969c4627dfb3fced46f862172798c")
    assert np.unpackbits(fingerprint([frame]) ^ np.frombuffer(saved, np.uint8)).sum() <= 8
