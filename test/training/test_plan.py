import numpy as np
import pytest

from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.examples import Examples
from rfseg_ros.training.plan import plan_ladder


def plan(images, **settings):
    examples = Examples((), None, [], np.array([images * 480 * 360 / 2] * 2))
    return plan_ladder(examples, TrainingSettings(**settings))


def test_the_ladder_grows_with_the_data_but_its_real_time_stages_do_not():
    plans = [plan(images) for images in (0.01, 20, 100, 367, 5000)]
    assert [len(each) for each in plans] == [3, 3, 4, 5, 5]
    assert len({tuple(rung.trees for rung in each[:2]) for each in plans}) == 1
    assert plans[1][-1].trees < plans[2][-1].trees < plans[3][-1].trees


@pytest.mark.parametrize("zooms", [[0], [-1, 0], [-1, 0, 1], [-1, 0, 0, 1], [-1, *[0] * 29, 1, 1]])
def test_settings_override_the_size(zooms):
    rungs = plan(100, stages=len(zooms), trees=7)
    assert [(rung.zoom, rung.trees) for rung in rungs] == [(zoom, 7) for zoom in zooms]
