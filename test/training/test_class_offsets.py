from dataclasses import replace

import numpy as np
from builders import random_stage

from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.training.boosted.class_offsets import best_offsets, fit_offsets, with_offsets
from rfseg_ros.training.examples import load_examples


def test_offsets_undo_a_bias_and_leave_a_class_without_labels_alone(rng):
    scores = rng.normal(0, 200, (20_000, 4)).astype(np.int16)
    scores[:, 3] = -2000
    labels = scores.argmax(axis=1)
    assert not best_offsets(scores, labels).any()
    biased = scores + np.array([60, 0, 0, 0])
    offsets = best_offsets(biased, labels)
    assert np.mean((biased + offsets).argmax(axis=1) == labels) > 0.98
    assert offsets[3] == 0


def test_the_trees_shares_add_up_to_the_offsets(rng):
    stage = random_stage(rng, 7, 3)
    stage = replace(stage, leaves=stage.leaves // 2)
    change = with_offsets(stage, np.array([-90, 3, 0])).leaves - stage.leaves
    assert (change.sum(axis=0) == [-90, 3, 0]).all()


def test_whole_labels_correct_a_biased_stage_and_scribbles_do_not(model, dataset):
    examples, (first, second, *_) = load_examples(open_dataset(dataset)), model.forest.stages
    bias = np.zeros(len(model.classes), int)
    bias[common := examples.class_pixels.argmax()] = 500
    stages = [first, with_offsets(second, bias)]
    assert fit_offsets(examples, stages)[common] < -50
    image, labels = examples.pairs[0]
    labels[10:] = 255
    assert not fit_offsets(replace(examples, pairs=[(image, labels)]), stages).any()
