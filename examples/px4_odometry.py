"""Republish PX4's odometry in ROS's conventions, for ground_node. It needs px4_msgs.

    python3 px4_odometry.py

PX4 has north, east and down for the world, and forward, right and down for the body. ROS has east,
north and up, and forward, left and up. Only the pose is filled in.
"""

import math
from collections.abc import Sequence
from typing import Any

import rclpy
from geometry_msgs.msg import Point, Pose, Quaternion
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time


def to_ros(position: Sequence[float], attitude: Sequence[float]) -> Pose:
    """PX4's quaternion has w first."""
    north, east, down = map(float, position)
    w, x, y, z = (float(each) / math.sqrt(2) for each in attitude)
    return Pose(
        position=Point(x=east, y=north, z=-down),
        orientation=Quaternion(w=w + z, x=x + y, y=x - y, z=w - z),
    )


def main() -> None:
    from px4_msgs.msg import VehicleOdometry

    node = rclpy.create_node("px4_odometry")
    publisher = node.create_publisher(Odometry, "odom", 10)

    def republish(message: Any) -> None:
        # PX4 marks an invalid estimate with NaN. Without odometry, ground_node gives no site.
        if math.isfinite(sum(message.position) + message.q[0]):
            odometry = Odometry(child_frame_id="base_link")
            odometry.header.frame_id = "odom"
            odometry.header.stamp = Time(nanoseconds=1000 * message.timestamp_sample).to_msg()
            odometry.pose.pose = to_ros(message.position, message.q)
            publisher.publish(odometry)

    topic = "fmu/out/vehicle_odometry"
    node.create_subscription(VehicleOdometry, topic, republish, qos_profile_sensor_data)
    rclpy.spin(node)


if __name__ == "__main__":
    rclpy.init()
    try:
        main()
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
