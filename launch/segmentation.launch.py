"""Start the real-time node on a camera topic."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

# The parameters default to empty, so that they override params_file only when given.
ARGUMENTS = {
    "image": ("image", "The camera topic; its /compressed companion is found too."),
    "model": ("", "A bundled model's name or a model file. Unless set anywhere: street."),
    "namespace": ("", "The namespace of the node and its topics."),
    "params_file": ("", "A YAML file of parameters, such as a copy of config/segmentation.yaml."),
    "use_sim_time": ("", "true to follow /clock, as when a bag plays. Unless set anywhere: false."),
}


def fail_with_node(event: ProcessExited, context: LaunchContext) -> None:
    """Left alone, ros2 launch exits with 0 after its only node has failed."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"segmentation_node ended with exit code {event.returncode}")


def start_node(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    parameters: list[object] = []
    if given["params_file"]:
        path = Path(given["params_file"]).expanduser()
        if not path.is_file():  # launch_ros would warn and go on with the defaults
            raise FileNotFoundError(f"there is no params_file {path}")
        parameters.append(path)
    if given["model"]:
        parameters.append({"model": ParameterValue(given["model"], value_type=str)})
    if given["use_sim_time"]:
        choice = ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)
        parameters.append({"use_sim_time": choice})
    node = Node(
        package="rfseg_ros",
        executable="segmentation_node",
        name="segmentation_node",
        namespace=given["namespace"] or None,
        parameters=parameters,
        remappings=[("image", given["image"])],
        output="screen",
        on_exit=fail_with_node,
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_node)])
