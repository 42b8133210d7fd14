"""Play a recording into both nodes, and end with it."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

ARGUMENTS = {
    "input": (str, None, "A bag, a video or a folder of images."),
    "topic": (str, "", "A bag's image topic, if it has several."),
    "bit_depth": (int, "16", "How many bits of a 16-bit encoding the camera filled."),
    "rate": (float, "1.0", "The speed, as a multiple of the recording's own."),
    "loop": (bool, "false", "Whether to start again at the end."),
    "record": (str, "", "A new .mcap file for the nodes' masks and confidence."),
}


def end_launch(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    if context.is_shutdown:
        return []
    if event.returncode:
        raise RuntimeError(f"replay_node ended with exit code {event.returncode}")
    return [Shutdown(reason="the recording has ended")]


def start_player(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _, _) in ARGUMENTS.items()
        if given[name]
    }
    nodes = sum(IfCondition(given[name]).evaluate(context) for name in ("realtime", "anytime"))
    player = Node(
        package="rfseg_ros",
        executable="replay_node",
        name="replay_node",
        namespace=given["namespace"] or None,
        parameters=[parameters | {"subscribers": nodes}],
        remappings=[("image", given["image"])],
        output="screen",
        on_exit=end_launch,
    )
    return [player]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (_, default, description) in ARGUMENTS.items()
    ]
    nodes = PythonLaunchDescriptionSource(str(Path(__file__).with_name("segmentation.launch.py")))
    return LaunchDescription(
        [*arguments, IncludeLaunchDescription(nodes), OpaqueFunction(function=start_player)]
    )
