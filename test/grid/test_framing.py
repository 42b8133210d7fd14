import numpy as np
import pytest
from builders import blocky_frame

from rfseg_ros.grid import framing
from rfseg_ros.grid.framing import MARGIN, MAX_GRID_SIDE, MAX_WINDOW_SIDE, Framing, windows_for
from rfseg_ros.grid.working_image import CELL, Grid, WorkingImage

OWN = Grid(90, 120)


@pytest.mark.parametrize(
    ("chosen", "shape", "grid"),
    [
        (Framing(), (375, 1242), OWN),
        (Framing(True), (720, 960), OWN),
        (Framing(True), (720, 970), OWN),
        (Framing(True), (375, 1242), (58, 190)),
        (Framing(True), (960, 720), (120, 90)),
        (Framing(True), (1, 16384), (2, MAX_GRID_SIDE)),
        (Framing(True, 0.5), (800, 1600), (100, 200)),
        (Framing(True, 0.01), (1, 1), (2, 2)),
    ],
)
def test_the_grid_of_a_frame(chosen, shape, grid):
    [window] = windows_for(chosen, OWN, *shape)
    assert window.grid == window.whole == grid


def test_cores_cover_any_frame_once_and_keep_their_margins(rng):
    for height, width in np.exp(rng.uniform(0, np.log(16384), (300, 2))).astype(int).tolist():
        windows = windows_for(Framing(scale=rng.uniform(0.3, 1)), OWN, height, width)
        [(grid, whole)] = {(each.grid, each.whole) for each in windows}
        assert max(grid) <= MAX_GRID_SIDE
        assert np.prod(grid) <= MAX_WINDOW_SIDE**2
        assert len(windows) * np.prod(grid) < 1.5 * np.prod(whole)
        covered = np.zeros(whole, np.uint8)
        for _, rows, columns, core in windows:
            covered[core[0].start : core[0].stop, core[1].start : core[1].stop] += 1
            for span, inner, side in zip((rows, columns), core, whole, strict=True):
                assert span.start % 2 == span.stop % 2 == 0
                assert 0 <= span.start <= max(inner.start - MARGIN, 0)
                assert side >= span.stop >= min(inner.stop + MARGIN, side)
        assert (covered == 1).all()


@pytest.mark.parametrize("scale", [0.37, 1.0, 1.6])
def test_a_window_has_the_pixels_of_the_whole_working_image(rng, monkeypatch, scale):
    monkeypatch.setattr(framing, "MAX_WINDOW_SIDE", 60)
    frame = blocky_frame(rng, round(301 / scale), round(333 / scale))[..., ::-1]
    windows = windows_for.__wrapped__(Framing(scale=scale), OWN, *frame.shape[:2])
    whole, part = WorkingImage(windows[0].whole), WorkingImage(windows[0].grid)
    whole.fill(frame)
    assert len(windows) > 4
    for window in windows:
        part.fill(frame, window)
        (width, height), top = part.grid.working_size, 1 + CELL * window.rows.start
        expected = whole.pixels[:, top:, 1 + CELL * window.columns.start :][:, :height, :width]
        assert np.array_equal(part.pixels[:, 1 : height + 1, 1 : width + 1], expected)
