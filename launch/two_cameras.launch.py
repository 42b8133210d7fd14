"""An example: the nodes for a front and a rear camera, each with a model of its own.

ros2 launch rfseg_ros two_cameras.launch.py front_model:=field.npz
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from rfseg_ros.ros.launch.description import check_arguments
from rfseg_ros.ros.launch.plan import launch_arguments

NODES = str(Path(__file__).with_name("segmentation.launch.py"))


def camera(name: str) -> GroupAction:
    """Without the group, what is passed to one camera would also reach those after it."""
    arguments = {
        "namespace": name,
        "image": LaunchConfiguration(f"{name}_image"),
        "model": LaunchConfiguration(f"{name}_model"),
    }
    return GroupAction(
        [
            DeclareLaunchArgument(f"{name}_image", default_value=f"/{name}/image_raw"),
            DeclareLaunchArgument(
                f"{name}_model", default_value=LaunchConfiguration("model", default="")
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(NODES), launch_arguments=arguments.items()
            ),
        ]
    )


def generate_launch_description() -> LaunchDescription:
    own = ["front_image", "front_model", "rear_image", "rear_model"]
    shared = {each.name for each in launch_arguments(replay=False)} - {"image", "namespace"}
    return LaunchDescription([check_arguments([*own, *shared]), camera("front"), camera("rear")])
