"""Start the real-time node and the anytime node on a camera topic."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

# The parameters default to empty, so that they override params_file only when given.
ARGUMENTS = {
    "image": ("image", "The camera topic; its /compressed companion is found too."),
    "realtime": ("true", "Whether to start segmentation_node."),
    "anytime": ("true", "Whether to start anytime_node."),
    "model": ("", "A bundled model's name or a model file. Unless set anywhere: street."),
    "anytime_model": ("", "Another model for anytime_node. Unless set: the same as model."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "params_file": ("", "A YAML file of parameters, such as a copy of config/segmentation.yaml."),
    "use_sim_time": ("", "true to follow /clock, as when a bag plays. Unless set anywhere: false."),
}


def describe_node(name: str, model: str, given: dict[str, str]) -> Node:
    def fail_with_node(event: ProcessExited, context: LaunchContext) -> None:
        """Left alone, ros2 launch would go on without the node, and exit with 0."""
        if event.returncode and not context.is_shutdown:
            raise RuntimeError(f"{name} ended with exit code {event.returncode}")

    parameters: list[object] = []
    if given["params_file"]:
        path = Path(given["params_file"]).expanduser()
        if not path.is_file():  # launch_ros would warn and go on with the defaults
            raise FileNotFoundError(f"there is no params_file {path}")
        parameters.append(path)
    if model:
        parameters.append({"model": ParameterValue(model, value_type=str)})
    if given["use_sim_time"]:
        choice = ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)
        parameters.append({"use_sim_time": choice})
    return Node(
        package="rfseg_ros",
        executable=name,
        name=name,
        namespace=given["namespace"] or None,
        parameters=parameters,
        remappings=[("image", given["image"])],
        output="screen",
        on_exit=fail_with_node,
    )


def start_nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    nodes = [
        describe_node(name, model, given)
        for switch, name, model in [
            ("realtime", "segmentation_node", given["model"]),
            ("anytime", "anytime_node", given["anytime_model"] or given["model"]),
        ]
        if IfCondition(given[switch]).evaluate(context)
    ]
    if not nodes:
        raise ValueError("realtime and anytime are both false, so there is nothing to start")
    return nodes


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
