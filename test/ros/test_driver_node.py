import sys

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry


def test_it_drives_only_on_a_recent_grid_in_the_frame_of_odom_and_stops_at_its_end(rig):
    options = ["-r", f"__ns:={rig.namespace}", "-p", "stamped:=true", "-p", "max_age:=60"]
    rig.listen("cmd_vel", TwistStamped)
    rig.run([sys.executable, "-m", "rfseg_ros.ros.main", "driver_node", "--ros-args", *options])
    grids, odom = rig.camera("ground/grid", OccupancyGrid), rig.camera("odom", Odometry)
    commands = rig.received["cmd_vel"]
    grid, odometry = OccupancyGrid(data=[0] * 100**2), Odometry()
    grid.info.width, grid.info.height, grid.info.resolution = 100, 100, 0.1
    grid.info.origin.position.x = grid.info.origin.position.y = -5.0
    odometry.header.frame_id, odometry.pose.pose.orientation.w = "odom", 1.0

    def speed(frame_id="odom", grid_age=0, odom_age=0):
        for message, age in (grid, grid_age), (odometry, odom_age):
            message.header.stamp = rig.node.get_clock().now().to_msg()
            message.header.stamp.sec -= age
        grid.header.frame_id = frame_id
        commands.clear()
        odom.publish(odometry)
        grids.publish(grid)
        return rig.wait(lambda: commands)[-1].twist.linear.x

    for fault in {"frame_id": "base_link"}, {"grid_age": 100}, {"odom_age": 100}:
        rig.wait(lambda: speed() == 0.5)
        rig.wait(lambda fault=fault: speed(**fault) == 0)
    rig.wait(lambda: speed() == 0.5)
    assert rig.stop() == 0
    rig.process = None
    rig.wait(lambda: commands[-1].twist.linear.x == 0)
