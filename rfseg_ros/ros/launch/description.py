"""The launch files' description: a `launch_plan` as launch's actions."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from rfseg_ros.ros.launch.plan import PLAYER, launch_arguments, plan_nodes, unknown_arguments


def describe_launch(replay: bool) -> LaunchDescription:
    # Each is empty by default, so that it overrides params_file only when it is given.
    arguments = [
        DeclareLaunchArgument(
            each.name,
            default_value="",
            description=f"{each.description} Unless set: {each.default!r}.",
        )
        for each in launch_arguments(replay)
    ]
    # The group keeps those empty defaults from an enclosing file's arguments of the same names.
    start = OpaqueFunction(function=_start_nodes, args=[replay])
    check = check_arguments([each.name for each in launch_arguments(replay)])
    return LaunchDescription([check, GroupAction([*arguments, start])])


def check_arguments(known: Sequence[str]) -> OpaqueFunction:
    """An action that refuses a misspelt argument of the launch file that holds it."""

    def check(context: LaunchContext) -> None:
        for name in unknown_arguments(_names_passed(context), known):
            get_logger("rfseg_ros").warning(f"Ignoring the unknown launch argument {name!r}")

    return OpaqueFunction(function=check)


def _start_nodes(context: LaunchContext, replay: bool) -> list[Node]:
    return [
        Node(
            package="rfseg_ros",
            executable=plan.name,
            name=plan.name,
            namespace=plan.namespace or None,
            arguments=plan.arguments,
            parameters=[plan.params_file] if plan.params_file else [],
            remappings=list(plan.remappings.items()),
            output="screen",
            on_exit=partial(_end_launch, plan.name),
        )
        for plan in plan_nodes(context.launch_configurations, replay)
    ]


def _names_passed(context: LaunchContext) -> list[str]:
    """Those passed to this very file, by the command line or by the file that includes it.

    The context mixes them with an enclosing file's own. Only the action that includes this file
    tells them apart, and launch shows that nowhere but on the call stack.
    """
    for caller in inspect.stack(0):
        for value in caller.frame.f_locals.values():
            if isinstance(value, IncludeLaunchDescription):
                return [
                    perform_substitutions(context, normalize_to_list_of_substitutions(name))
                    for name, _ in value.launch_arguments
                ]
    return []


def _end_launch(node: str, event: Any, context: LaunchContext) -> list[Shutdown]:
    """Left alone, ros2 launch would go on without the node, and exit with 0."""
    if context.is_shutdown:
        return []
    if event.returncode:
        raise RuntimeError(f"{node} ended with exit code {event.returncode}")
    return [Shutdown(reason="the recording has ended")] if node == PLAYER else []
