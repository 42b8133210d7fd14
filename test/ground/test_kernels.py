"""Each kernel against the same rule in plain NumPy."""

import cv2
import numpy as np
import pytest
from ground_scenes import HEIGHT, PINHOLE, WIDTH

from rfseg_ros import camera_mount
from rfseg_ros.ground.free_distance import BEARINGS, free_distances
from rfseg_ros.ground.fusion import CostMemory
from rfseg_ros.ground.rays import BLOCKED, HIDDEN, NOT_SEEN, STEP, UNCLEAR, Observation, RayCaster

SIDE = 40
COSTS = {"a": 0, "b": 50, "c": 100, "d": "upright", "e": "unknown"}


def slow_cast(mask, confidence, camera):
    kinds, cells = np.array([1, 51, BLOCKED, HIDDEN, UNCLEAR]), np.zeros((SIDE, SIDE), int)
    grown = cv2.dilate(np.uint8(mask == 3), None)
    beside_upright = set(map(tuple, np.argwhere(grown[1:-1, 1:-1].T) + 1))
    for bearing in np.arange(720) * np.pi / 360:
        along = np.arange(int(SIDE / 2 / STEP) + 1)[:, None] * STEP * 0.1
        points = camera[:2, 3] + along * [np.cos(bearing), np.sin(bearing)]
        seen = (
            (np.pad(points, [(0, 0), (0, 1)]) - camera[:3, 3]) @ camera[:3, :3] @ PINHOLE.matrix.T
        )
        pixels, run = seen[:, :2] / seen[:, 2:], 0
        for n, (x, y) in enumerate((points[:-1] // 0.1).astype(int)):
            column, row = np.rint(pixels[n]).astype(int)
            if seen[n, 2] > 0 and 0 <= row < HEIGHT and 0 <= column < WIDTH:
                kind = kinds[label := int(mask[row, column])]
                run = run + 1 if kind == HIDDEN else 0
                ahead = (pixels[n + 1] - pixels[n]) / np.linalg.norm(pixels[n + 1] - pixels[n])
                behind = (np.rint(pixels[n] - back * ahead).astype(int) for back in (6, 12))
                if run == 1 and all((u, v) in beside_upright for u, v in behind):
                    run = 5
                code = (BLOCKED if 0 < run <= 4 else kind) << 16 | int(confidence[row, column]) << 8
                if 0 <= x < SIDE and 0 <= y < SIDE:
                    cells[y, x] = max(cells[y, x], code | label)
    return cells


@pytest.mark.parametrize("seed", range(4))
def test_casting(seed):
    rng = np.random.default_rng(seed)
    mask, confidence = (
        np.kron(rng.integers(top, size=(6, 8)), np.ones((40, 40))).astype(np.uint8)
        for top in (5, 256)
    )
    camera = camera_mount(*rng.uniform([1, 1, 0.8, -0.3, 0.5, -3], [3, 3, 2, 0.3, 1.6, 3]))
    cells = (
        RayCaster(list(COSTS), COSTS, SIDE, 0.1, None)
        .cast(mask, confidence, PINHOLE.intrinsics, camera)
        .cells
    )
    assert np.count_nonzero(cells) > 50
    assert np.count_nonzero(cells != slow_cast(mask, confidence, camera)) <= 2  # by rounding


def test_fusing(rng):
    memory, world, corner = (
        CostMemory(SIDE, lifetime=0.35),
        np.zeros((4, 400, 400)),
        np.array([180, 180]),
    )
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    nearness = 40 / (40 + np.hypot(columns - 21, rows - 19))
    for _ in range(30):
        kinds = rng.choice([NOT_SEEN, NOT_SEEN, 1, 61, UNCLEAR, HIDDEN, BLOCKED], (SIDE, SIDE))
        confidence, corner = rng.integers(1, 256, (SIDE, SIDE)), corner + rng.integers(-5, 6, 2)
        seen = Observation(np.uint32(kinds << 16 | confidence << 8), np.float32([21, 19, 10]), 0)
        found = memory.fuse(seen, tuple(corner.tolist()), 0.1)

        window = np.s_[:, corner[1] : corner[1] + SIDE, corner[0] : corner[0] + SIDE]
        kept, world[:] = world[window].copy(), 0
        kept[3] += 0.1
        odds, cost, weight, age = kept * ((kept[0] != 0) & (kept[3] < 0.35))
        hit, is_flat = odds + 0.35 + 0.6 * confidence / 255, np.isin(kinds, [1, 61])
        share = is_flat * confidence / 255 * nearness
        odds = np.select(
            [kinds == BLOCKED, (kinds == HIDDEN) & (odds < 0), kinds == UNCLEAR],
            [hit.clip(max=2), hit.clip(max=0), odds.clip(min=0)],
            (odds - share / 2).clip(min=-1),
        )
        cost += (kinds - 1 - cost) * share / (weight + share + 1e-12)
        world[window] = (
            odds,
            cost,
            (weight + share).clip(max=3),
            age * ~(is_flat | (kinds == BLOCKED)),
        )
        expected = np.select([odds > 0, odds < 0], [100, np.rint(cost)], -1)
        assert np.count_nonzero(found != expected) <= 2  # by rounding


def test_free_distances(rng):
    costs = rng.choice(np.int8([0, 30, -1, 100]), (SIDE, SIDE), p=[0.8, 0.17, 0.02, 0.01])
    seen = np.zeros((SIDE, SIDE), np.uint32)
    seen[5:30, 25:] = 1 << 16
    found, steps = free_distances(costs, seen, 20.3, 19.8, 0.7, 15.0), np.arange(30) / 2
    for ray, bearing in enumerate(0.7 + np.linspace(-np.pi, np.pi, BEARINGS, endpoint=False)):
        cells = (
            (19.8 + steps * np.sin(bearing)).astype(int),
            (20.3 + steps * np.cos(bearing)).astype(int),
        )
        in_view = np.cumsum(seen[cells]) > 0
        ends = steps[(costs[cells] == 100) | (in_view & (costs[cells] == -1))]
        np.testing.assert_equal(
            found[ray], ends[0] if len(ends) else np.inf if in_view.any() else np.nan
        )
    assert all(kind(found).any() for kind in (np.isnan, np.isinf, np.isfinite))
