"""What a node reads from its own command line, besides what ROS reads. Imports no ROS."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.setting_types import settings_in
from rfseg_ros.settings import NODE_GROUPS

# ROS merges -p and all parameter files in an order in which any of them can win. So the launch
# files pass their arguments beside ROS's, and the node puts them on top.
_OVERRIDES = "--overrides="
_PARAMETERS_KEY = "ros__parameters"


def overrides_argument(values: Mapping[str, Any]) -> str:
    return _OVERRIDES + json.dumps(values)


def read_overrides(node: str, words: Sequence[str]) -> dict[str, Any]:
    """The parameters that win over all others. Refuses words that ROS would pass over."""
    names = {each.name for each in settings_in(*NODE_GROUPS[node])}
    overrides, is_for_ros = {}, False
    for before, word in pairwise(["", *words]):
        name, assigns, _ = word.partition(":=")
        if assigns and name in names and before not in ("-p", "--param"):
            raise InputError(f"{name} is a parameter, so write --ros-args -p {word}")
        if word in ("--ros-args", "--"):
            is_for_ros = word == "--ros-args"
        elif word.startswith(_OVERRIDES):
            overrides = json.loads(word.removeprefix(_OVERRIDES))
        elif not is_for_ros and not assigns:
            raise InputError(
                f"{word} is not an option; set parameters by --ros-args -p NAME:=VALUE"
            )
    return overrides


def check_parameter_files(words: Sequence[str], full_name: str) -> None:
    """Refuse a section that must be meant for this node, but that ROS does not apply to it."""
    import yaml  # which rclpy depends on

    name = full_name.rpartition("/")[2]
    for path in (word for before, word in pairwise(words) if before == "--params-file"):
        sections = list(_sections(yaml.load(Path(path).read_bytes(), yaml.BaseLoader)))
        if full_name in sections or any(each.endswith(f"*/{name}") for each in sections):
            continue
        for section in sections:
            namespace, _, last = section.rpartition("/")
            lacks_namespace = last == name and not namespace
            # A name that only adds to ours, or that ours adds to, is another camera's node.
            is_misspelt = get_close_matches(last, [name], cutoff=0.9) and not (
                last.startswith(name[:-1]) or name.startswith(last[:-1])
            )
            if lacks_namespace or is_misspelt:
                raise InputError(
                    f"the section {section} of {path} does not apply to this node;"
                    f" name it {full_name}"
                )


def _sections(tree: Any, path: str = "") -> Iterator[str]:
    """A namespace may be a part of a key, or a level of its own."""
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == _PARAMETERS_KEY:
            yield path
        else:
            yield from _sections(branch, f"{path}/{key.strip('/')}")
