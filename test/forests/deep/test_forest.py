from dataclasses import replace

import numpy as np
import pytest
from builders import blocky_frame, random_deep_model
from oracles import box_feature, channel_values

from rfseg_ros import InputError, load_model, save_model
from rfseg_ros.forests.deep import traversal
from rfseg_ros.forests.deep.box_features import DIAGONAL, WINDOWS, Integrals
from rfseg_ros.forests.deep.channels import FIRST_CLASS
from rfseg_ros.forests.deep.gaussians import score_gaussians
from rfseg_ros.forests.deep.strided_grid import average_trees, strided_grid
from rfseg_ros.forests.model_file import find_model
from rfseg_ros.grid.scores import in_lanes


@pytest.mark.parametrize("method", WINDOWS)
@pytest.mark.parametrize("levels", [1, 3, 9])
def test_the_traversal_matches_one_point_at_a_time(rng, method, levels, monkeypatch):
    monkeypatch.setattr(traversal, "_SLICE", 150)
    model = random_deep_model(rng, method)
    forest, integrals = model.forest, Integrals(model.grid, method, True, 3)
    integrals.fill(blocky_frame(rng, 40, 56))
    for label in range(3):
        integrals.integrate(FIRST_CLASS + label, rng.integers(256, size=(5, 7), dtype=np.uint8))
    ys, xs = strided_grid(56, 40, 5)
    nodes, places = traversal.at_roots(3, ys.size * xs.size), integrals.places(ys, xs)
    assert (
        len(
            list(
                traversal.Traversal.through(forest, integrals).advance(
                    integrals, places, nodes, levels
                )
            )
        )
        == 2
    )

    channels, expected = channel_values(integrals), []
    for node, y, x in np.broadcast(np.arange(3)[:, None, None], ys, xs):
        for _ in range(levels):
            if forest.is_split[node]:
                split = forest.is_split[:node].sum()
                test = forest.operations[split], forest.channels[split], forest.boxes[split]
                value = box_feature(channels, WINDOWS[method], y, x, *test)
                node = 3 + 2 * split + (value >= forest.thresholds[split] + 1)
        expected.append(node)
    assert (nodes.ravel() == expected).mean() > 0.98  # a mean may round across a threshold


@pytest.mark.parametrize("classes", [2, 20])
def test_trees_are_averaged(rng, classes):
    distributions = rng.integers(256, size=(30, classes), dtype=np.uint8)
    nodes = rng.integers(30, size=(7, 50), dtype=np.uint32)
    mean = average_trees(in_lanes(distributions), nodes)
    assert abs(mean - in_lanes(distributions[nodes].mean(axis=0))).max() <= 0.5


@pytest.mark.parametrize("classes", [2, 20])
@pytest.mark.parametrize("sides", [1, 2])
def test_gaussians_follow_equation_8(rng, classes, sides):
    gaussians = rng.integers(20, 256, (9, sides, 5, classes), dtype=np.uint8)
    leaves = rng.integers(9, size=(3, 40), dtype=np.uint32)
    xs, ys, radii = rng.uniform(1, [256, 256, 16], (40, 3)).astype(np.float32).T.copy()
    weight, mean_x, mean_y, wide, tall = gaussians[leaves].astype(float).transpose(3, 0, 2, 4, 1)
    distance = (mean_x - xs) ** 2 / (wide**2 + radii**2) + (mean_y - ys) ** 2 / (tall**2 + radii**2)
    scores = (weight * np.exp(-distance / 2)).sum(axis=(0, 1)).T
    expected = in_lanes(255 * scores / scores.sum(axis=1, keepdims=True))
    assert abs(score_gaussians(in_lanes(gaussians), leaves, xs, ys, radii) - expected).max() < 0.6


@pytest.mark.parametrize("method", WINDOWS)
def test_a_model_comes_back_whole(rng, method, tmp_path):
    model = random_deep_model(rng, method, sides=2 * (method == "quadtree"))
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert (loaded.forest.method, loaded.forest.trees, loaded.forest.levels) == (method, 3, 5)
    np.testing.assert_equal(vars(replace(loaded.forest)), vars(replace(model.forest)))


@pytest.mark.parametrize(
    ("method", "part", "change", "cause"),
    [
        ("quadtree", "is_split", np.sort, "do not form trees"),
        ("quadtree", "thresholds", lambda old: old[1:], "thresholds must be"),
        ("quadtree", "gaussians", np.ravel, "malformed"),
        ("quadtree", "operations", lambda old: old + 5, "unknown operation"),
        ("quadtree", "channels", lambda old: 0 * old + FIRST_CLASS, "does not exist"),
        ("context", "channels", lambda old: 0 * old + FIRST_CLASS, "does not exist on its level"),
        (
            "context",
            "channels",
            lambda old: old + 3 * (old >= FIRST_CLASS).astype("u2"),
            "not exist",
        ),
        ("context", "operations", lambda old: 0 * old + DIAGONAL, "opposite quadrants"),
        ("context", "boxes", lambda old: 0 * old, "empty"),
        ("context", "boxes", lambda old: 0 * old + np.int8([-26, 0, 1, 1]), "leaves the window"),
        ("context", "boxes", lambda old: 0 * old + np.int8([0, 25, 1, 2]), "leaves the window"),
        ("quadtree", "boxes", lambda old: 0 * old + np.int8([0, 0, 16, 17]), "too large"),
    ],
)
def test_a_forest_that_a_kernel_could_not_trust_is_refused(rng, method, part, change, cause):
    forest = random_deep_model(rng, method).forest
    with pytest.raises(InputError, match=cause):
        replace(forest, **{part: change(getattr(forest, part))})


@pytest.mark.parametrize(("method", "trees"), [("quadtree", 10), ("context", 5)])
def test_the_papers_bundled_models_are_small_and_state_their_terms(method, trees):
    model, street = load_model(f"street-{method}"), load_model("street")
    assert (model.forest.method, model.forest.trees) == (method, trees)
    assert (model.classes, model.notes) == (street.classes, street.notes)
    assert find_model(f"street-{method}").stat().st_size < 8e6
