"""The topics that a cost grid goes out on."""

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from rfseg_ros.arrays import Array
from rfseg_ros.ground.cost_grid import CostGrid
from rfseg_ros.ground.landing import Site
from rfseg_ros.ros.outputs.publishers import create_publisher

# PCL and RViz read a colour as a float32 that holds the bytes of 0xRRGGBB.
_FIELDS = {
    "x": PointField.FLOAT32,
    "y": PointField.FLOAT32,
    "z": PointField.FLOAT32,
    "rgb": PointField.FLOAT32,
    "label": PointField.UINT32,
}


class GroundOutputs:
    def __init__(self, node: Node) -> None:
        self._grid = create_publisher(node, OccupancyGrid, "ground/grid")
        self._scan = create_publisher(node, LaserScan, "ground/scan")
        self._points = create_publisher(node, PointCloud2, "ground/points")
        self._site = create_publisher(node, PoseArray, "ground/landing_site")

    def is_site_wanted(self) -> bool:
        return bool(self._site.get_subscription_count())

    def publish_site(self, site: Site | None, stamp: Time, frame_id: str) -> None:
        """An array, so that it can say that there is none."""
        poses = []
        if site:
            position = Point(x=site.x, y=site.y, z=float(site.z))
            poses.append(Pose(position=position, orientation=Quaternion(w=1.0)))
        self._site.publish(PoseArray(header=Header(stamp=stamp, frame_id=frame_id), poses=poses))

    def publish(
        self, grid: CostGrid, stamp: Time, frame_id: str, base_frame: str, colours: Array
    ) -> None:
        """`colours` is uint32 [256] of 0xRRGGBB. Only what has a subscriber is computed."""
        header = Header(stamp=stamp, frame_id=frame_id)
        if self._grid.get_subscription_count():
            self._grid.publish(_occupancy_grid(grid, header))
        if self._scan.get_subscription_count():
            self._scan.publish(_laser_scan(grid, Header(stamp=stamp, frame_id=base_frame)))
        if self._points.get_subscription_count():
            self._points.publish(_point_cloud(grid, header, colours))


def _occupancy_grid(grid: CostGrid, header: Header) -> OccupancyGrid:
    message = OccupancyGrid(header=header, data=array("b", grid.costs.tobytes()))
    info, corner = message.info, message.info.origin.position
    info.map_load_time, info.resolution = header.stamp, float(grid.resolution)
    (info.height, info.width), info.origin.orientation.w = grid.costs.shape, 1.0
    corner.x, corner.y, corner.z = map(float, grid.origin)
    return message


def _laser_scan(grid: CostGrid, header: Header) -> LaserScan:
    ranges, reach = grid.scan()
    increment = 2 * math.pi / len(ranges)
    return LaserScan(
        header=header,
        angle_min=-math.pi,
        angle_max=math.pi - increment,
        angle_increment=increment,
        range_max=float(reach),
        ranges=array("f", ranges.tobytes()),
    )


def _point_cloud(grid: CostGrid, header: Header, colours: Array) -> PointCloud2:
    positions, labels = grid.points()
    words = np.column_stack([positions.view(np.uint32), colours[labels], labels]).astype("<u4")
    return PointCloud2(
        header=header,
        height=1,
        width=len(words),
        fields=[
            PointField(name=name, offset=4 * place, datatype=kind, count=1)
            for place, (name, kind) in enumerate(_FIELDS.items())
        ],
        point_step=4 * len(_FIELDS),
        row_step=words.nbytes,
        data=array("B", words.tobytes()),
        is_dense=True,
    )
