from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Pose, PoseArray, TransformStamped
from ground_scenes import CAR, HEIGHT, PINHOLE, ROAD, WIDTH, cost_at, render
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from live import image_message, pixels
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import CameraInfo, LaserScan, PointCloud2

from rfseg_ros import GroundMapper, Intrinsics, Segmenter, camera_mount, load_model
from rfseg_ros.ground.poses import from_angles

GRID, SCAN, POINTS = "ground/grid", "ground/scan", "ground/points"
SITE = "ground/landing_site"
MOUNT = [0.2, 0.0, 1.0, 0.0, 0.3, 0.0]
BOX = (4, -0.5, 0), (4.6, 0.5, 1.5)
INFO = CameraInfo(width=WIDTH, height=HEIGHT, k=PINHOLE.matrix.ravel())


def as_grid(message):
    info, corner = message.info, message.info.origin.position
    costs = np.array(message.data, np.int8).reshape(info.height, info.width)
    return SimpleNamespace(costs=costs, origin=(corner.x, corner.y), resolution=info.resolution)


def odometry(seconds, x, y=0.0, yaw=0.0):
    message = Odometry(header=image_message(np.zeros((1, 1, 3), np.uint8), seconds).header)
    message.header.frame_id, pose = "map", Pose()
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = np.sin(yaw / 2), np.cos(yaw / 2)
    message.pose.pose = pose
    return message


class StandInSegmenter:
    """Publishes what a segmenter would, from the test's own node."""

    def __init__(self, rig, *arguments, prefix="segmentation", **parameters):
        self.rig = rig
        rig.listen(GRID, OccupancyGrid)
        rig.start(*arguments, name="ground_node", **parameters)
        self.info = rig.camera(f"{prefix}/camera_info", CameraInfo)
        self._images = [rig.camera(f"{prefix}/{name}") for name in ("mask", "confidence")]
        rig.status()

    def send(self, mask, seconds, confidence=230, info=INFO):
        if info:
            self.info.publish(info)
        for publisher, image in zip(
            self._images, [mask, np.full_like(mask, confidence)], strict=True
        ):
            publisher.publish(image_message(image, seconds, "mono8"))

    def grid(self):
        self.rig.wait(lambda: self.rig.received[GRID])
        return self.rig.received[GRID].pop(0)

    def expect_stop(self, cause):
        assert self.rig.until_status(cause)["level"] == DiagnosticStatus.ERROR
        assert not self.rig.received[GRID]


def view(x=0.0, y=0.0, yaw=0.0):
    return render(from_angles(x, y, 0, 0, 0, yaw) @ camera_mount(*MOUNT), boxes=[BOX])


def test_a_mount_and_three_topics_give_the_grid_the_scan_and_the_points(rig):
    rig.listen(SCAN, LaserScan)
    rig.listen(POINTS, PointCloud2)
    segmenter = StandInSegmenter(
        rig, "-r", "segmentation/mask:=anytime/mask", prefix="anytime", camera_mount=MOUNT
    )
    segmenter.send(view(), 7)
    message = segmenter.grid()
    assert (message.header.frame_id, message.header.stamp.sec) == ("base_link", 7)
    assert [cost_at(as_grid(message), x, 0) for x in (0.5, 3, 4.15, 6)] == [-1, 0, 100, -1]
    [scan], [cloud] = (
        rig.wait(lambda topic=topic: rig.received[topic]) for topic in (SCAN, POINTS)
    )
    ahead = round(-scan.angle_min / scan.angle_increment)
    assert (scan.ranges[ahead], scan.ranges[ahead + 40]) == pytest.approx((4, np.inf), abs=0.11)
    assert [each.name for each in cloud.fields] == ["x", "y", "z", "rgb", "label"]
    points = np.frombuffer(cloud.data, "<f4,<f4,<f4,<u4,<u4", cloud.width)
    feet = points[points["f4"] == CAR]
    assert (set(feet["f3"]), feet["f0"].min()) == ({0x400080}, pytest.approx(4, abs=0.11))


def test_the_grid_follows_odometry_at_the_masks_own_stamp(rig):
    segmenter = StandInSegmenter(rig, camera_mount=MOUNT)
    odom = rig.camera("odom", Odometry)
    odom.publish(odometry(0.9, 0.5, yaw=-0.1))
    odom.publish(odometry(1.1, 1.5, yaw=0.3))
    segmenter.send(view(1, yaw=0.1), 1)
    assert segmenter.grid().header.frame_id == "map"
    segmenter.send(view(2, 3, yaw=3), 2)  # before its pose
    odom.publish(odometry(2, 2, 3, yaw=3))
    grid = as_grid(segmenter.grid())
    assert grid.origin == pytest.approx((-8, -7))
    assert [
        cost_at(grid, *at) for at in [(3.85, 0.4), (4.15, 0.4), (4.15, -0.4), (4.15, -0.75)]
    ] == [0, 100, 100, 0]


def test_each_fault_stops_the_grid_until_it_ends(rig):
    segmenter, clear = StandInSegmenter(rig, camera_mount=MOUNT, input_timeout=100), view()
    segmenter.send(clear, 1, info=None)
    segmenter.expect_stop("no calibration")
    segmenter.send(clear, 2, info=CameraInfo(width=WIDTH, height=HEIGHT))
    segmenter.expect_stop("not calibrated")
    segmenter.info.publish(INFO)
    rig.status()
    segmenter.send(np.full_like(clear, 255), 3, confidence=0)
    segmenter.expect_stop("blind")
    odom = rig.camera("odom", Odometry)
    segmenter.send(clear, 4)
    segmenter.expect_stop("no odometry")
    odom.publish(odometry(4, 0))
    segmenter.send(clear, 5)
    segmenter.expect_stop("1.0 s older than the mask")
    for second in range(6, 12):  # a robot that stands still may well see the same
        odom.publish(odometry(second, 0))
        segmenter.send(clear, second)
        assert segmenter.grid().header.stamp.sec == second
    odom.publish(odometry(12, 0.5))
    segmenter.send(clear, 12)
    segmenter.expect_stop("frozen")
    odom.publish(odometry(13, 1))
    segmenter.send(view(1), 13)
    assert cost_at(as_grid(segmenter.grid()), 4.15, 0) == 100
    assert rig.until_status("Running")["level"] == DiagnosticStatus.OK


def test_settings_come_in_any_form_and_change_as_it_runs(rig, tmp_path):
    (file := tmp_path / "own.yaml").write_text(
        "/**:\n  ros__parameters:\n    costs: {road: 5, car: 60}\n"
    )
    segmenter = StandInSegmenter(rig, "--params-file", file, input_timeout=100)
    segmenter.send(view(), 1)
    segmenter.expect_stop("set camera_mount")
    assert "x, y, z, roll" in rig.set("ground_node", camera_mount=[1.0, 2.0])
    assert "no class is free" in rig.set("ground_node", costs="road=100, sidewalk=100")
    assert "no model file" in rig.set("ground_node", model="lost.npz")
    assert not rig.set("ground_node", camera_mount=MOUNT, resolution=0.2)
    segmenter.send(view(), 2)
    grid = as_grid(segmenter.grid())
    assert (len(grid.costs), cost_at(grid, 3, 0), cost_at(grid, 5, 0)) == (100, 5, 60)
    assert not rig.set("ground_node", costs=["road=9", "car=upright"])
    segmenter.send(view(), 3)
    assert cost_at(as_grid(segmenter.grid()), 3, 0) == 9


def test_the_pose_comes_from_tf(rig):
    tf2_ros = pytest.importorskip("tf2_ros")
    segmenter = StandInSegmenter(rig, input_timeout=100, base_frame=(base := rig.namespace[1:]))
    segmenter.send(view(), 1)
    segmenter.expect_stop("no transform")
    mount = TransformStamped(child_frame_id="optical")
    mount.header.frame_id, mount.transform.translation.z, turn = base, 1.0, mount.transform.rotation
    turn.x, turn.y, turn.z, turn.w = -0.5, 0.5, -0.5, 0.5
    fixed, moving = (
        tf2_ros.StaticTransformBroadcaster(rig.node),
        tf2_ros.TransformBroadcaster(rig.node),
    )
    fixed.sendTransform(mount)
    rig.wait(lambda: rig.status() and moving.pub_tf.get_subscription_count())
    for seconds, x in (1.9, 0.5), (2.1, 1.5):
        robot = TransformStamped(header=odometry(seconds, 0).header, child_frame_id=base)
        robot.header.frame_id, robot.transform.translation.x = "odom", x
        moving.sendTransform(robot)
    rig.status()
    mask = render(camera_mount(1, 0, 1, 0, 0, 0), boxes=[BOX])
    segmenter.send(mask, 2)
    message = segmenter.grid()
    assert message.header.frame_id == "odom"
    assert [cost_at(as_grid(message), x, 0) for x in (3.85, 4.15)] == [0, 100]
    segmenter.send(mask, 3)
    segmenter.expect_stop("0.9 s older than the mask")


def test_costs_follow_the_names_when_the_segmenter_changes_its_model(rig, drive, model, model_path):
    rig.listen(GRID, OccupancyGrid)
    rig.start(name="ground_node", camera_mount=MOUNT)
    rig.start(propagation="false")
    camera, calibrator, seconds = rig.camera(), rig.camera("camera_info", CameraInfo), count(1)
    frame, street = drive.frame(700)[0], load_model("street")
    intrinsics = Intrinsics.from_camera_info(INFO, *frame.shape[:2])

    def grid():
        calibrator.publish(INFO)
        camera.publish(image_message(frame, stamp := next(seconds)))
        rig.status()
        return [as_grid(each) for each in rig.received[GRID] if each.header.stamp.sec == stamp]

    for name, loaded in ("street", street), (str(model_path), model):
        assert not rig.set(model=name)
        names = [each.name for each in loaded.classes]
        result, mapper = Segmenter(loaded).segment(frame), GroundMapper(street, names=names)
        expected = mapper.update(result.mask, result.confidence, intrinsics, camera_mount(*MOUNT))
        assert np.array_equal(rig.wait(grid)[0].costs, expected.costs)
    assert names.index("road") != ROAD
    assert (expected.costs == 0).sum() > 200


def change_state(rig, node, *labels):
    for label in labels:
        assert rig.call(
            ChangeState, "change_state", node, transition=Transition(label=label)
        ).success


def test_a_managed_ground_node_answers_only_while_it_is_active(rig):
    segmenter = StandInSegmenter(rig, camera_mount=MOUNT, managed="true")
    impossible = Transition(id=Transition.TRANSITION_DEACTIVATE)
    assert not rig.call(ChangeState, "change_state", "ground_node", transition=impossible).success
    steps = [["configure"], ["activate"], ["deactivate"], ["cleanup", "configure", "activate"]]
    for number, labels in enumerate(steps, 1):
        change_state(rig, "ground_node", *labels)
        segmenter.send(view(), number)
        rig.wait(lambda number=number: rig.status()["masks received"] == str(number))
    assert [segmenter.grid().header.stamp.sec for _ in range(2)] == [2, 4]


@pytest.mark.parametrize(
    ("name", "topic"),
    [("segmentation_node", "segmentation/mask"), ("anytime_node", "anytime/mask")],
)
def test_a_managed_segmenter_answers_only_while_it_is_active(rig, drive, model_path, name, topic):
    rig.listen(topic)
    rig.start(name=name, model=model_path, managed="true")
    camera, frame = rig.camera(), drive.frame(700)[0]
    assert rig.status()["message"] == "Waiting for the lifecycle manager"
    for number, label in enumerate(["configure", "activate", "deactivate"], 1):
        change_state(rig, name, label)
        camera.publish(image_message(frame, number))
        rig.wait(lambda number=number: rig.status()["frames received"] == str(number))
    [mask] = rig.received[topic]
    assert (mask.header.stamp.sec, pixels(mask).shape) == (2, frame.shape[:2])
    assert "read-only" in rig.set(name, managed=False)


def test_a_landing_site_is_announced_and_withdrawn(rig):
    rig.listen(SITE, PoseArray)
    down = [0.0, 0.0, -0.1, 0.0, np.pi / 2, 0.0]
    segmenter = StandInSegmenter(rig, camera_mount=down, landing_radius=1.5, input_timeout=3600.0)
    odom = rig.camera("odom", Odometry)

    def answer(seconds, radius, confidence=230):
        (message := odometry(seconds, 5, 7, yaw=seconds)).pose.pose.position.z = 12.0
        odom.publish(message)
        camera = from_angles(5, 7, 12, 0, 0, seconds) @ camera_mount(*down)
        mask = render(
            camera, ground=lambda x, y: np.where(np.hypot(x - 6, y - 5) < radius, ROAD, CAR)
        )
        segmenter.send(mask if confidence else np.full_like(mask, 255), seconds, confidence)
        site = rig.wait(lambda: rig.received[SITE]).pop()
        assert (site.header.frame_id, site.header.stamp.sec) == ("map", seconds)
        return [(each.position.x, each.position.y, each.position.z) for each in site.poses]

    assert answer(1, radius=1.2) == []
    rig.wait(lambda: "the largest free radius is 1." in rig.status()["landing site"])
    [site] = [answer(seconds, radius=2.5) for seconds in range(2, 9)][-1]
    assert site == pytest.approx((6, 5, 0), abs=0.5)
    assert rig.status()["landing site"].startswith("radius ")
    assert answer(9, radius=2.5, confidence=0) == []  # blind
    assert answer(10, radius=2.5) == [site]
    assert not rig.set("ground_node", input_timeout=0.1)
    assert not rig.wait(lambda: rig.received[SITE])[0].poses  # the masks have stopped
