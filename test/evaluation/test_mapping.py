import pytest

from rfseg_ros import InputError
from rfseg_ros.evaluation.mapping import REST, match_classes, new_names
from rfseg_ros.labels import LabelClass


def matched(dataset, model, mapping=(), against_rest=()):
    sides = [[LabelClass(name, (ord(name), 0, 0)) for name in side] for side in (dataset, model)]
    return match_classes(*sides, new_names(*sides, dict(mapping), against_rest))


@pytest.mark.parametrize(
    ("arguments", "names", "from_dataset", "from_model"),
    [
        (("ab", "BCA"), ["B", "C", "A"], [2, 0], [0, 1, 2]),
        (("ax", "ab", {"X": "b"}), ["a", "b"], [0, 1], [0, 1]),
        (("ax", "abc", {"b": "x", "c": "x"}), ["a", "x"], [0, 1], [0, 1, 1]),
        (("cba", "abc", {"a": "c"}), ["c", "b"], [0, 1, 0], [0, 1, 0]),
        (("xb", "abc", {}, ["B"]), [REST, "b"], [0, 1], [0, 1, 0]),
        (("xy", "abc", {"x": "a", "c": "a"}, ["a"]), ["a", REST], [0, 1], [0, 1, 0]),
    ],
)
def test_classes_are_matched_by_their_new_names(arguments, names, from_dataset, from_model):
    classes, *tables = matched(*arguments)
    assert [each.name for each in classes] == names
    for table, ids in zip(tables, (from_dataset, from_model), strict=True):
        assert table.tolist() == ids + [255] * (256 - len(ids))


def test_a_class_keeps_its_colour_when_another_is_merged_into_it():
    assert matched("bc", "abc", {"a": "c"}).classes[0] == ("c", (ord("c"), 0, 0))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ac", "ab"), "lacks these classes of the dataset: c; it has a, b. .*--map.*--against"),
        (("ab", "ab", {"x": "a"}), "a class 'x' to map"),
        (("ax", "ab", {}, ["x"]), "the model has no class 'x'"),
        (("ax", "ab", {}, ["b"]), "the dataset has no class 'b'"),
        (("ab", "ab", {"a": "b"}), "merged into one"),
    ],
)
def test_a_mapping_that_cannot_be_scored_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        matched(*arguments)
