"""Settings as ROS parameters."""

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from rfseg_ros.errors import InputError
from rfseg_ros.settings import NODE_PARAMETERS, Setting, Settings

Group = TypeVar("Group", bound=Settings)


class Parameters:
    """Declares a parameter for each setting. Indexing with a group gives its current values."""

    def __init__(self, node: Node, *groups: type[Settings]) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._settings = {each.name: (group, each) for group in groups for each in group.describe()}
        self._values = {group: group() for group in groups}
        # rclpy has no public view of the values that are not yet declared.
        given = {name: each.value for name, each in node._parameter_overrides.items()}
        self._take(given)
        for name, (group, setting) in self._settings.items():
            value = getattr(self._values[group], name)
            node.declare_parameter(name, value, _descriptor(setting), ignore_override=True)
        _check_for_unknown(node, set(given))
        node.add_on_set_parameters_callback(self._set)

    def __getitem__(self, group: type[Group]) -> Group:
        values = self._values[group]
        assert isinstance(values, group)
        return values

    def _take(self, changes: dict[str, Any]) -> None:
        """All of them, or none."""
        values = self._values.copy()
        for name, value in changes.items():
            if name in self._settings:
                group, setting = self._settings[name]
                setting.check(value)
                values[group] = replace(values[group], **{name: type(setting.default)(value)})
        self._values = values

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        """rclpy has checked their ranges by now, and Humble has no later callback."""
        try:
            self._take({each.name: each.value for each in parameters})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.on_change()
        return SetParametersResult(successful=True)


def _check_for_unknown(node: Node, given: set[str]) -> None:
    """Refuse a misspelt name. Others may be meant for other nodes, through a wildcard."""
    known = {*node.get_parameters_by_prefix(""), *(each.name for each in NODE_PARAMETERS)}
    for name in sorted(given - known):
        if name.startswith("qos_overrides."):
            continue
        if meant := get_close_matches(name.lower(), known, n=1, cutoff=0.8):
            raise InputError(f"there is no parameter {name!r}; did you mean {meant[0]!r}?")
        node.get_logger().warning(f"Ignoring the unknown parameter {name!r}")


def _descriptor(setting: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=setting.description, read_only=not setting.live)
    descriptor.additional_constraints = " or ".join(setting.choices)
    # Otherwise rclpy would refuse 10 where it expects 10.0.
    descriptor.dynamic_typing = setting.live and isinstance(setting.default, float)
    if setting.limits:
        limits = dict(zip(["from_value", "to_value"], setting.limits, strict=True))
        if isinstance(setting.default, float):
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
        else:
            descriptor.integer_range = [IntegerRange(step=1, **limits)]
    return descriptor
