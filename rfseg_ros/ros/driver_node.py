"""Drives along the cheap ground of `ground/grid`, and stops without it. It is no safe planner."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time

from rfseg_ros.ground.poses import from_quaternion, heading
from rfseg_ros.ground.steering import Steering, Velocity
from rfseg_ros.ros.parameters import Parameters
from rfseg_ros.settings import NODE_GROUPS, CommandSettings, SteeringSettings

_CHECK_PERIOD = 0.1  # seconds


class DriverNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("driver_node", **options)
        values = Parameters(self, NODE_GROUPS["driver_node"])
        self._steering, self._settings = Steering(values[SteeringSettings]), values[CommandSettings]
        self._grid: OccupancyGrid | None = None
        self._odometry: Odometry | None = None
        kind = TwistStamped if self._settings.stamped else Twist
        self._commands = self.create_publisher(kind, "cmd_vel", 1)
        self.create_subscription(Odometry, "odom", self._keep, qos_profile_sensor_data)
        self.create_subscription(OccupancyGrid, "ground/grid", self._drive, 1)
        self.create_timer(_CHECK_PERIOD, self._stop_if_lost)
        values.check_for_unused()

    def destroy_node(self) -> None:
        if hasattr(self, "_commands"):  # rclpy also destroys a node that failed to start
            self._publish(Velocity())  # some robots keep to their last command
        super().destroy_node()

    def _keep(self, odometry: Odometry) -> None:
        self._odometry = odometry

    def _drive(self, grid: OccupancyGrid) -> None:
        self._grid = grid
        if self._stop_if_lost():
            return
        assert self._odometry
        info, pose = grid.info, self._odometry.pose.pose
        costs = np.asarray(grid.data, np.int8).reshape(info.height, info.width)
        x, y = pose.position.x - info.origin.position.x, pose.position.y - info.origin.position.y
        turn = pose.orientation
        yaw = heading(from_quaternion((x, y, 0), (turn.x, turn.y, turn.z, turn.w)))
        velocity = self._steering.steer(costs, info.resolution, complex(x, y), yaw)
        if not velocity.forward:
            self.get_logger().warning(
                "Standing, as no path is known to be clear; if one is, raise blind_range to reach"
                " the nearest ground in view",
                throttle_duration_sec=10.0,
            )
        self._publish(velocity)

    def _stop_if_lost(self) -> bool:
        if not (self._grid and self._is_fresh(self._grid)):
            reason = "there is no recent ground/grid"
        elif not (self._odometry and self._is_fresh(self._odometry)):
            reason = "there is no recent odom"
        elif self._grid.header.frame_id != self._odometry.header.frame_id:
            reason = "ground/grid and odom are in different frames"
        else:
            return False
        if self._grid:
            self.get_logger().warning(f"Stopping, as {reason}", throttle_duration_sec=5.0)
        self._publish(Velocity())
        return True

    def _is_fresh(self, message: OccupancyGrid | Odometry) -> bool:
        age = self.get_clock().now() - Time.from_msg(message.header.stamp)
        return abs(age.nanoseconds) / 1e9 <= self._settings.max_age

    def _publish(self, velocity: Velocity) -> None:
        command = TwistStamped()
        command.header.stamp = self.get_clock().now().to_msg()
        command.twist.linear.x, command.twist.angular.z = velocity
        self._commands.publish(command if self._settings.stamped else command.twist)
