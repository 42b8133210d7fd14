import numpy as np
import pytest
from builders import CLASS_COUNTS, GRIDS, working_image
from oracles import blur, feature_offset

from rfseg_ros.grid import feature_maps as p


def channels(pixels, grid, most_cast=0.1):
    width, height = grid.working_size

    def shifted(channel, down=0, right=0):
        return pixels[channel, 1 + down :, 1 + right :][:height, :width].astype(float)

    def cells(values):
        return values.reshape(grid.rows, 4, grid.columns, 4)

    def mean(values):
        return cells(values).mean(axis=(1, 3))

    left, right, above, below = (shifted(0, *way) for way in [(0, -1), (0, 1), (-1, 0), (1, 0)])
    dx, dy, light = right - left, below - above, mean(shifted(0))
    gx, gy, d1, d2 = (mean(abs(each)) for each in (dx, dy, dx - dy, dx + dy))

    def chroma(channel):
        tint = (shifted(channel) - shifted(0)) / (shifted(0) + 16)
        cast = tint[::12, ::12].clip(-most_cast, most_cast).mean()
        return (mean(shifted(channel)) - light) / (light + 16) - cast

    red, blue = chroma(1), chroma(2)
    gradient = gx + gy + 0.5
    return {
        p.BRIGHTNESS: 16 * light**0.5,
        p.REDNESS: 128 + 500 * red,
        p.BLUENESS: 128 + 400 * blue,
        p.MAGENTA: 128 + 400 * (2 * red + blue),
        p.SATURATION: 350 * np.hypot(red, blue) ** 0.5,
        p.GRADIENT_Y: 28 * gy**0.5,
        p.CONTRAST: 220 * (gradient / (light + 16)) ** 0.5,
        p.UPRIGHT: 128 + 127 * (gx - gy) / gradient,
        p.SLANT: 255 * abs(d1 - d2) / (d1 + d2 + 0.5),
        p.FINENESS: 100 * mean(abs(left + right + above + below - 4 * shifted(0))) / gradient,
        p.STRAIGHT_X: 255 * abs(cells(dx).mean(axis=1)).mean(axis=2) / (gx + 0.5),
        p.ALIGNED: 255 * mean(abs(abs(dx) - abs(dy))) / gradient,
    }


@pytest.mark.parametrize("grid", GRIDS)
def test_every_map_matches_its_oracle(rng, grid):
    maps = p.FeatureMaps(grid, 0)
    for _ in range(2):  # the second fill must leave nothing of the first
        pixels = working_image(rng, grid).pixels
        maps.fill(pixels)
    inside = [feature_offset(maps, map_index, 0, 0) for map_index in range(p.IMAGE_MAPS)]

    for channel, expected in channels(pixels, grid).items():
        assert abs(inside[channel] + 0.5 - expected.clip(0, 255)).max() < 0.501, channel
    light = inside[p.BRIGHTNESS].ravel()
    doubled_ranks = (light[:, None] > light).sum(axis=1) + (light[:, None] >= light).sum(axis=1)
    assert (inside[p.EQUALISED].ravel() == doubled_ranks * 255 // (2 * light.size)).all()
    blurs = [blur(inside[channel], 1, 1) for channel in p.CHANNELS]
    assert np.array_equal(inside[p.CHANNELS.stop :], blurs + [blur(each, 2, 2) for each in blurs])

    rows, columns = np.indices(grid) + 0.5
    assert not inside[p.ZERO].any()
    assert (inside[p.ROW] == 256 * rows // grid.rows).all()
    assert (inside[p.OFF_CENTRE] == 256 * abs(2 * columns - grid.columns) // grid.columns).all()
    assert has_borders(maps, 0, inside)


@pytest.mark.parametrize("grid", GRIDS)
def test_local_maps_know_nothing_of_the_whole_frame(rng, grid):
    maps, pixels = p.FeatureMaps(grid, 0, is_local=True), working_image(rng, grid).pixels
    maps.fill(pixels)
    for channel, expected in channels(pixels, grid, most_cast=0).items():
        assert abs(maps.inside[channel] + 0.5 - expected.clip(0, 255)).max() < 0.501, channel
    assert np.array_equal(maps.inside[p.EQUALISED], maps.inside[p.BRIGHTNESS])
    assert not maps.values[: p.CHANNELS.start].any()
    assert has_borders(maps, 0, maps.inside)


def has_borders(maps, first, inside):
    padded = np.pad(inside, [(0, 0), (p.BORDER,) * 2, (p.BORDER,) * 2], "edge")
    return np.array_equal(maps.values[first:, : padded.shape[1], : padded.shape[2]], padded)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_the_context_is_each_class_map_and_its_blur(rng, grid, classes):
    maps = p.FeatureMaps(grid, classes)
    maps.fill(working_image(rng, grid).pixels)
    image_feature_maps = maps.values[: p.IMAGE_MAPS].copy()
    for _ in range(2):
        probabilities = rng.integers(256, size=(*grid, -(-classes // 16) * 16), dtype=np.uint8)
        maps.fill_context(probabilities)
    expected = [probabilities[..., label].astype(int) for label in range(classes)]
    expected += [blur(map_index, 2, 2) for map_index in expected]
    assert has_borders(maps, p.IMAGE_MAPS, expected)
    assert np.array_equal(maps.values[: p.IMAGE_MAPS], image_feature_maps)
