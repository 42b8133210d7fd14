import pytest

pytest.importorskip("matplotlib")

from rfseg_ros.evaluation.curve import plot_curves


def test_each_stage_is_labelled_unless_the_next_is_too_close():
    stages = [
        {"p50_ms": ms, "global": 90 + ms, "class_average": 60 + ms, "miou": 50 + ms}
        for ms in (1, 4.9, 5, 9)
    ]
    [axes] = plot_curves({"title": stages}).axes
    expected = {f"{base + ms}.0" for base in (90, 60, 50) for ms in (1, 5, 9)}
    assert {each.get_text() for each in axes.texts} == expected
