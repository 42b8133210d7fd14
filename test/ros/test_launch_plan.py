"""The launch files' logic, which needs neither ROS nor launch."""

import pytest

from rfseg_ros import InputError
from rfseg_ros.ros.command_line import check_parameter_files, read_overrides
from rfseg_ros.ros.launch.plan import launch_arguments, plan_nodes, unknown_arguments
from rfseg_ros.setting_types import settings_in
from rfseg_ros.settings import NODE_GROUPS, NODE_PARAMETERS

KNOWN = [each.name for each in launch_arguments(replay=True)]


def received(words, replay=False):
    """What each node reads from its command line."""
    plans = plan_nodes(dict(word.split(":=") for word in words.split()), replay)
    return {plan.name: read_overrides(plan.name, plan.arguments) for plan in plans}


@pytest.mark.parametrize("setting", NODE_PARAMETERS, ids=lambda each: each.name)
def test_every_parameter_reaches_the_nodes_that_have_it_with_its_type(setting):
    value = (
        setting.limits[1] if setting.limits else "007" if setting.default == "" else setting.default
    )
    for node, values in received(f"{setting.name}:={value}").items():
        expected = {setting.name: value} if setting in settings_in(*NODE_GROUPS[node]) else {}
        assert repr(values) == repr(expected)


def test_what_is_not_given_is_left_to_the_parameter_file():
    assert received("model:= mode:=field") == {"segmentation_node": {}, "anytime_node": {}}


def test_each_node_gets_its_model_and_the_clock():
    assert received("model:=a anytime_model:=b use_sim_time:=True") == {
        "segmentation_node": {"model": "a", "use_sim_time": True},
        "anytime_node": {"model": "b", "use_sim_time": True},
    }


def test_a_qos_override_goes_to_the_node_with_that_topic():
    first = "qos_overrides./segmentation/mask.publisher.reliability"
    second = "qos_overrides./front/anytime/mask.publisher.depth"
    assert received(f"{first}:=best_effort {second}:=5") == {
        "segmentation_node": {first: "best_effort"},
        "anytime_node": {second: 5},
    }


def test_the_ground_node_gets_the_masks_and_the_model_of_a_segmenter():
    words = "ground:=true model:=a costs:=path=0 max_range:=5"
    assert received(words)["ground_node"] == {
        "model": "a",
        "costs": "path=0",
        "max_range": 5.0,
    }
    texts = {"ground": "1", "realtime": "0", "anytime_model": "b", "odom": "/wheels"}
    *_, ground = plan_nodes(texts, replay=False)
    assert ground.overrides == {"model": "b"}
    assert ground.remappings == {
        "image": "image",
        "odom": "/wheels",
        "segmentation/mask": "anytime/mask",
    }


def test_an_enclosing_files_resolution_is_not_ours_without_the_ground_node():
    assert received("resolution:=HD720") == {"segmentation_node": {}, "anytime_node": {}}


def test_the_player_waits_for_the_nodes_that_start():
    assert received("input:=bag rate:=2 realtime:=0 stages:=2 encoding:=yuyv", replay=True) == {
        "anytime_node": {"encoding": ""},
        "replay_node": {"subscribers": 1, "input": "bag", "rate": 2.0, "encoding": "yuyv"},
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("min_confidence:=90", "min_confidence must be from"),
        ("camera_mount:=0,0,1,0,0,0", "does not apply without ground:=true"),
        ("stages:=2.5", "stages must be a whole number"),
        ("anytime:=perhaps", "anytime must be true or false"),
        ("stages:=3 realtime:=false", "stages does not apply"),
        ("anytime_model:=b anytime:=false", "anytime_model does not apply"),
        ("model:=a anytime_model:=b realtime:=false", "model does not apply"),
        ("realtime:=false anytime:=false", "nothing to start"),
        ("params_file:=lost.yaml", "lost.yaml"),
        ("input:=", "input must name"),
        ("input:=bag transport:=compressed", "sends raw images"),
    ],
)
def test_a_wrong_argument_is_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        received(words, replay="input" in words)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("imgae", "image"),
        ("min-confidence", "min_confidence"),
        ("Model", "model"),
        ("lopp", "loop"),
    ],
)
def test_a_near_miss_is_refused_with_the_right_name(name, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        unknown_arguments([name], KNOWN)


def test_other_unknown_arguments_are_returned():
    assert unknown_arguments(["image", "launch-prefix", "robot", "qos_overrides.x"], KNOWN) == [
        "robot"
    ]


@pytest.mark.parametrize("words", ["stages:=1", "--ros-args -r stages:=1", "--stages 1"])
def test_a_node_refuses_a_parameter_that_ros_would_not_take_for_one(words):
    with pytest.raises(InputError, match="--ros-args -p"):
        read_overrides("segmentation_node", words.split())


@pytest.mark.parametrize(
    ("sections", "node", "is_refused"),
    [
        (["segmentation_node"], "/segmentation_node", False),
        (["segmentation_node"], "/front/segmentation_node", True),
        (["/**", "segmentaton_node"], "/segmentation_node", True),
        (["segmentation_node", "front/segmentation_node"], "/front/segmentation_node", False),
        (["/**/segmentation_node"], "/front/segmentation_node", False),
        (["/front/segmentation_node", "anytime_node"], "/rear/segmentation_node", False),
        (["segmentation_node_1"], "/segmentation_node_2", False),
    ],
)
def test_a_section_that_narrowly_misses_its_node_is_refused(tmp_path, sections, node, is_refused):
    pytest.importorskip("yaml")
    path = tmp_path / "own.yaml"
    path.write_text("".join(f"{each}: {{ros__parameters: {{stages: 1}}}}\n" for each in sections))
    try:
        check_parameter_files(["--params-file", str(path)], node)
    except InputError as error:
        assert is_refused
        assert f"name it {node}" in str(error)
    else:
        assert not is_refused
