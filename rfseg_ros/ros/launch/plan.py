"""From launch arguments to the nodes to start. Imports neither ROS nor launch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rfseg_ros.errors import InputError, refuse_near_miss
from rfseg_ros.ros.command_line import overrides_argument
from rfseg_ros.setting_types import Setting, settings_in
from rfseg_ros.settings import GROUND_PARAMETERS, NODE_GROUPS, NODE_PARAMETERS

PLAYER, GROUND = "replay_node", "ground_node"
_QOS = "qos_overrides."
_SWITCHES = {"segmentation_node": "realtime", "anytime_node": "anytime"}
_ROS_ARGUMENTS = [
    Setting("image", "image", "The camera topic; its /compressed companion is found too."),
    Setting("realtime", True, "Start segmentation_node."),
    Setting("anytime", True, "Start anytime_node."),
    Setting("ground", False, "Start ground_node, on the real-time masks if there are any."),
    Setting("odom", "odom", "The odometry topic of a robot that has a camera_mount."),
    Setting("anytime_model", "", "Another model for anytime_node."),
    Setting("namespace", "", "The namespace of the nodes and their topics."),
    Setting("params_file", "", "A YAML file of parameters, such as config/segmentation.yaml."),
    Setting("use_sim_time", False, "Follow /clock, as when a bag plays."),
]
_READ_BY_LAUNCH = (
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "sigkill_timeout",
    "sigterm_timeout",
)


@dataclass(frozen=True)
class NodePlan:
    name: str
    namespace: str
    remappings: dict[str, str]
    params_file: Path | None
    overrides: dict[str, Any]

    @property
    def arguments(self) -> list[str]:
        return [overrides_argument(self.overrides)]


def launch_arguments(replay: bool) -> list[Setting]:
    player = settings_in(*NODE_GROUPS[PLAYER]) if replay else []
    return [*dict.fromkeys([*player, *_ROS_ARGUMENTS, *NODE_PARAMETERS, *GROUND_PARAMETERS])]


def unknown_arguments(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """The names, passed to a launch file, that it has no use for. Refuses a misspelt one."""
    unknown = [name for name in names if name not in (*known, *_READ_BY_LAUNCH)]
    unknown = [name for name in unknown if not name.startswith(_QOS)]
    for name in unknown:
        refuse_near_miss("launch argument", name, known, likeness=0.75)  # one letter in four
    return unknown


def plan_nodes(texts: Mapping[str, str], replay: bool) -> list[NodePlan]:
    """An argument whose text is empty or missing was not given."""
    arguments = launch_arguments(replay)
    given = _parse(texts, [each for each in arguments if each not in GROUND_PARAMETERS])
    # Only now, as an enclosing file may well have a resolution of its own.
    if given.get("ground"):
        given |= _parse(texts, GROUND_PARAMETERS)
    elif needless := [
        each.name for each in GROUND_PARAMETERS if each.is_list and texts.get(each.name)
    ]:
        raise InputError(f"{needless[0]} does not apply without ground:=true")
    defaults = {each.name: each.default for each in arguments}
    values = defaults | given
    started = [node for node, switch in _SWITCHES.items() if values[switch]]
    if not started:
        raise InputError("realtime and anytime are both false, so there is nothing to start")
    params_file = Path(values["params_file"]).expanduser() if values["params_file"] else None
    if params_file and not params_file.is_file():  # launch_ros would go on with the defaults
        raise InputError(f"there is no params_file {params_file}")

    sources = {node: _sources(node, given) for node in _SWITCHES}
    used = {argument for node in started for argument in sources[node].values()}
    for node, switch in _SWITCHES.items():
        for argument in sources[node].values():
            if argument not in used and given[argument] != defaults[argument]:
                raise InputError(f"{argument} does not apply, as {switch}:=false leaves out {node}")

    def plan(node: str, params_file: Path | None, **preset: Any) -> NodePlan:
        overrides = {name: given[argument] for name, argument in _sources(node, given).items()}
        overrides |= _qos_overrides(node, texts)
        remappings = {name: values[name] for name in ("image", "odom")}
        return NodePlan(node, values["namespace"], remappings, params_file, preset | overrides)

    plans = [plan(node, params_file) for node in started]
    if replay:
        if not values["input"]:
            raise InputError("input must name a bag, a video or a folder of images")
        if values["transport"] == "compressed":
            raise InputError("transport:=compressed does not apply, as a replay sends raw images")
        for each in plans:  # the player has decoded the frames by then
            each.overrides["encoding"] = ""
        plans.append(plan(PLAYER, params_file, subscribers=len(started)))
    if values["ground"]:
        plans.append(ground := plan(GROUND, params_file))
        if not values["realtime"]:
            ground.remappings["segmentation/mask"] = "anytime/mask"
            if "anytime_model" in given:
                ground.overrides["model"] = given["anytime_model"]
    return plans


def _parse(texts: Mapping[str, str], arguments: Iterable[Setting]) -> dict[str, Any]:
    return {each.name: each.parse(texts[each.name]) for each in arguments if texts.get(each.name)}


def _sources(node: str, given: Mapping[str, Any]) -> dict[str, str]:
    """For each of the node's parameters that an argument sets, that argument's name."""
    names = [each.name for each in settings_in(*NODE_GROUPS[node])] + ["use_sim_time"]
    sources = {name: name for name in names if name in given}
    if node == "anytime_node" and "anytime_model" in given:
        sources["model"] = "anytime_model"
    return sources


def _qos_overrides(node: str, texts: Mapping[str, str]) -> dict[str, Any]:
    """Their names hold the topic, which tells whose they are."""
    return {
        name: int(text) if text.isdecimal() else text
        for name, text in texts.items()
        if name.startswith(_QOS) and node == _owner(name)
    }


def _owner(qos_override: str) -> str:
    if "/ground/" in qos_override or ".subscription." in qos_override:
        return GROUND
    return "anytime_node" if "/anytime/" in qos_override else "segmentation_node"
