"""Start the real-time node and the anytime node on a camera topic."""

from launch import LaunchDescription

from rfseg_ros.ros.launch.description import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(replay=False)
