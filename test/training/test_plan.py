from dataclasses import replace

import numpy as np
import pytest

from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.boosted.plan import plan_cascade
from rfseg_ros.training.examples import Examples


def examples_of(images):
    return Examples((), None, [], np.array([images * 480 * 360 / 2] * 2))


def plan(images, **settings):
    return plan_cascade(examples_of(images), TrainingSettings(**settings))


def test_the_cascade_grows_with_the_data_but_its_real_time_stages_do_not():
    plans = [plan(images) for images in (0.01, 20, 100, 367, 5000)]
    assert [len(each) for each in plans] == [3, 3, 4, 5, 5]
    assert len({tuple(spec.trees for spec in each[:2]) for each in plans}) == 1
    assert plans[1][-1].trees < plans[2][-1].trees < plans[3][-1].trees


@pytest.mark.parametrize(
    "pyramid_levels", [[0], [-1, 0], [-1, 0, 1], [-1, 0, 0, 1], [-1, *[0] * 29, 1, 1]]
)
def test_settings_override_the_size(pyramid_levels):
    specs = plan(100, stages=len(pyramid_levels), trees=7)
    assert [(spec.pyramid_level, spec.trees) for spec in specs] == [
        (pyramid_level, 7) for pyramid_level in pyramid_levels
    ]


def test_noisy_labels_get_a_larger_coarse_stage_more_samples_and_no_fine_stage():
    usual, noisy = plan(367), plan(367, noisy_labels=True)
    assert [spec.pyramid_level for spec in noisy] == [-1, 0, 0, 0, 0]
    assert noisy[0].trees > usual[0].trees
    assert noisy[1].trees == usual[1].trees
    assert noisy[0].budget.minibatch_samples > usual[0].budget.minibatch_samples


def test_a_teachers_frames_add_no_stage_but_train_the_real_time_ones_fully():
    few, many = examples_of(5), examples_of(367)
    taught = plan_cascade(replace(many, labelled=few), TrainingSettings())
    assert taught == [*plan(367)[:2], plan(5)[2]]
