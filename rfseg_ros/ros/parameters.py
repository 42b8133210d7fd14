"""Settings as ROS parameters."""

from difflib import get_close_matches
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from rfseg_ros.errors import InputError
from rfseg_ros.settings import NODE_PARAMETERS, Setting, Settings

Group = TypeVar("Group", bound=Settings)


def declare_settings(node: Node, group: type[Group]) -> Group:
    """Declare a read-only parameter for each setting, and return their checked values."""
    given, values = _given(node), {}
    for setting in group.describe():
        value = given.get(setting.name, setting.default)
        setting.check(value)
        # rclpy would refuse 49 where it expects 49.0.
        values[setting.name] = value = type(setting.default)(value)
        node.declare_parameter(setting.name, value, _descriptor(setting), ignore_override=True)
    return group(**values)


def check_for_unknown(node: Node) -> None:
    """Refuse a misspelt name. Others may be meant for other nodes, through a wildcard."""
    known = {*node.get_parameters_by_prefix(""), *(each.name for each in NODE_PARAMETERS)}
    for name in sorted(_given(node).keys() - known):
        if not name.startswith("qos_overrides.") and (
            meant := get_close_matches(name.lower(), known, n=1, cutoff=0.8)
        ):
            raise InputError(f"there is no parameter {name!r}; did you mean {meant[0]!r}?")
        node.get_logger().warning(f"Ignoring the unknown parameter {name!r}")


def _given(node: Node) -> dict[str, Any]:
    # rclpy has no public view of the values that are not yet declared.
    return {name: each.value for name, each in node._parameter_overrides.items()}


def _descriptor(setting: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=setting.description, read_only=True)
    descriptor.additional_constraints = " or ".join(setting.choices)
    if setting.limits:
        limits = dict(zip(["from_value", "to_value"], setting.limits, strict=True))
        if isinstance(setting.default, float):
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
        else:
            descriptor.integer_range = [IntegerRange(step=1, **limits)]
    return descriptor
