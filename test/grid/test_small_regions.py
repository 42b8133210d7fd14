from dataclasses import replace

import cv2
import numpy as np
import pytest

from rfseg_ros import AnytimeSegmenter, Segmenter
from rfseg_ros.grid.small_regions import remove_small_regions


def regions(mask):
    """Each pixel's region, numbered in reading order, and each region's size."""
    found = np.zeros(mask.shape, int)
    for label in np.unique(mask):
        _, numbers = cv2.connectedComponents(np.uint8(mask == label), connectivity=4)
        found += np.where(numbers, numbers + found.max(), 0)
    _, firsts, inverse = np.unique(found, return_index=True, return_inverse=True)
    found = firsts.argsort().argsort()[inverse].reshape(mask.shape)
    return found, np.bincount(found.ravel())


def slowly_remove_small_regions(mask, fewest):
    found, sizes = regions(mask)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

    def host(region):
        around = found[cv2.dilate(np.uint8(found == region), cross) > 0]
        largest = max(around, key=lambda each: (sizes[each], -each))
        return region if sizes[region] >= fewest or largest == region else host(largest)

    merged = np.uint8([mask[found == host(region)][0] for region in range(len(sizes))])[found]
    return mask if np.array_equal(merged, mask) else slowly_remove_small_regions(merged, fewest)


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (30, 1), (9, 65), (12, 131)])
@pytest.mark.parametrize("fewest", [2, 9, 10**6])
def test_small_regions_go_to_their_largest_neighbour(rng, shape, fewest):
    mask = rng.choice(np.uint8([0, 1, 2, 255]), shape, p=[0.45, 0.35, 0.1, 0.1])
    expected = slowly_remove_small_regions(mask.copy(), fewest)
    remove_small_regions(mask, fewest)
    assert np.array_equal(mask, expected)
    assert regions(mask)[1].min() >= min(fewest, mask.size)


def test_a_relabelled_pixel_has_no_confidence(model, drive):
    frame, _ = drive.frame(700)
    plain, tidy = (Segmenter(model, min_region=each).segment(frame, (50, 70)) for each in (0, 40))
    assert regions(plain.mask)[1].min() < 40 <= regions(tidy.mask)[1].min()
    assert np.array_equal(tidy.confidence, plain.confidence * (plain.mask == tidy.mask))


def test_each_map_has_its_own_calibration_and_the_threshold_follows_it(model, drive):
    tables = np.uint8([10, 200, 30]).repeat(256).reshape(3, 256)
    frame, calibrated = drive.frame(700)[0], replace(model, calibration=tables)
    results = [*AnytimeSegmenter(calibrated, min_confidence=0.5).refine(frame)]
    results.append(Segmenter(calibrated, min_confidence=0.5).segment(frame))
    assert [set(each.confidence.flat) for each in results] == [{10}, {200}, {30}, {30}, {200}]
    assert [each.mask.min() == 255 for each in results] == [True, False, True, True, False]
