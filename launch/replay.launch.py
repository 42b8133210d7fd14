"""Play a recording into both nodes, and end with it."""

from launch import LaunchDescription

from rfseg_ros.ros.launch.description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(replay=True)
