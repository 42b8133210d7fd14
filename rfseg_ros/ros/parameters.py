"""Settings as ROS parameters."""

import sys
from array import array
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from rfseg_ros.errors import InputError, refuse_near_miss
from rfseg_ros.ros.command_line import check_parameter_files
from rfseg_ros.setting_types import Setting, Settings
from rfseg_ros.settings import GROUND_PARAMETERS, NODE_PARAMETERS

Group = TypeVar("Group", bound=Settings)

_DEFAULTS = {each.name: each.default for each in (*NODE_PARAMETERS, *GROUND_PARAMETERS)}
_FIXED = "managed"


class Parameters:
    """Declares a parameter for each setting. Indexing with a group gives its current values."""

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Settings]],
        on_change: Callable[[Collection[str]], None] | None = None,
    ) -> None:
        """`on_change` gets the names of new values, which are in place, and may refuse them.

        Without it, all are read-only.
        """
        check_parameter_files(sys.argv, node.get_fully_qualified_name())
        self._node, self._on_change = node, on_change
        self._settings = {each.name: (group, each) for group in groups for each in group.describe()}
        self._values = {group: group() for group in groups}
        # rclpy has no public view of the values that are not yet declared.
        self._given = {name: each.value for name, each in node._parameter_overrides.items()}
        # A parameter file may give costs as a mapping, which ROS flattens.
        if costs := [name for name in self._given if name.startswith("costs.")]:
            entries = [f"{name.removeprefix('costs.')}={self._given.pop(name)}" for name in costs]
            self._given["costs"] = ", ".join(
                filter(None, [*entries, _as_text(self._given.get("costs", ""))])
            )
        self._take(self._given)
        for name, (group, setting) in self._settings.items():
            value = getattr(self._values[group], name)
            if setting.is_list:
                value = self._given.get(name, value)
            descriptor = _descriptor(setting, read_only=not on_change or name == _FIXED)
            node.declare_parameter(name, value, descriptor, ignore_override=True)
        for name in self._undeclared():
            if name not in _DEFAULTS and not name.startswith("qos_overrides."):
                refuse_near_miss("parameter", name, [*_DEFAULTS, *self._settings, "use_sim_time"])
        node.add_on_set_parameters_callback(self._set)

    def __getitem__(self, group: type[Group]) -> Group:
        return next(values for values in self._values.values() if isinstance(values, group))

    def show(self, name: str, value: Any, description: str = "") -> None:
        """Give a read-only parameter a value of the node's own choosing."""
        if self._node.has_parameter(name):
            self._node._parameters[name] = Parameter(name, value=value)  # rclpy has no public way
        else:
            descriptor = ParameterDescriptor(description=description, read_only=True)
            self._node.declare_parameter(name, value, descriptor, ignore_override=True)

    def check_for_unused(self) -> None:
        """Once all publishers exist. A wildcard may have meant such values for another node."""
        log = self._node.get_logger()
        for name in self._undeclared():
            if name not in _DEFAULTS:
                log.warning(f"Ignoring the unknown parameter {name!r}")
            elif self._given[name] != _DEFAULTS[name]:
                log.info(f"Leaving {name} to the other nodes, as this one has no such parameter")

    def _undeclared(self) -> list[str]:
        return sorted(name for name in self._given if not self._node.has_parameter(name))

    def _take(self, changes: dict[str, Any]) -> None:
        """All of them, or none."""
        values = self._values.copy()
        for name, value in changes.items():
            if name in self._settings:
                group, setting = self._settings[name]
                value = _as_text(value) if setting.is_list else value
                setting.check(value)
                values[group] = replace(values[group], **{name: type(setting.default)(value)})
        self._values = values

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        """rclpy has checked their ranges by now, and Humble has no later callback."""
        before = self._values
        try:
            self._take({each.name: each.value for each in parameters})
            if self._on_change and (
                names := {each.name for each in parameters} & self._settings.keys()
            ):
                self._on_change(names)
        except (InputError, OSError) as error:
            self._values = before
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _as_text(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list | array) else value


def _descriptor(setting: Setting, read_only: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=setting.description, read_only=read_only)
    descriptor.additional_constraints = " or ".join(setting.choices)
    # Otherwise rclpy would refuse 10 where it expects 10.0.
    descriptor.dynamic_typing = setting.is_list or isinstance(setting.default, float)
    if setting.limits:
        limits = dict(zip(["from_value", "to_value"], setting.limits, strict=True))
        if isinstance(setting.default, float):
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
        else:
            descriptor.integer_range = [IntegerRange(step=1, **limits)]
    return descriptor
