import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("rosbags")

from bags import FIRST_STAMP, PERIOD, read_bag, stamp_of, write_bag
from live import TIMEOUT, pixels
from nav_msgs.msg import OccupancyGrid

from rfseg_ros import AnytimeSegmenter


@pytest.fixture
def frames(drive):
    return [drive.frame(600 + step)[0] for step in range(4)]


def test_a_bag_is_played_once_with_its_headers(rig, frames, tmp_path):
    rig.listen("image")
    rig.start(name="replay_node", input=write_bag(tmp_path / "old.bag", frames, "ros1"), rate=2)
    images = rig.received["image"]
    rig.wait(lambda: len(images) == 4)
    assert rig.process.wait(TIMEOUT) == 0
    assert np.array_equal(list(map(pixels, images)), frames)
    assert list(map(stamp_of, images)) == [FIRST_STAMP + number * PERIOD for number in range(4)]


@pytest.mark.parametrize(("name", "storage"), [("old.bag", "ros1"), ("drive", "mcap")])
def test_a_bags_calibration_and_odometry_reach_the_ground_node(
    rig, drive, model_path, tmp_path, name, storage
):
    frames = [drive.frame(600 + step / 2)[0] for step in range(8)]
    rig.listen("ground/grid", OccupancyGrid)
    rig.start(model=model_path)
    rig.start(name="ground_node", camera_mount=[0.0, 0.0, 1.6, 0.0, 0.0, 0.0])
    rig.status("ground_node")
    rig.start(
        name="replay_node",
        input=write_bag(tmp_path / name, frames, storage, driving=True),
        loop="true",
    )
    grids = rig.received["ground/grid"]
    [last, *_] = rig.wait(
        lambda: [each for each in grids if stamp_of(each) == FIRST_STAMP + 7 * PERIOD]
    )
    assert (last.header.frame_id, last.info.origin.position.x) == ("odom", pytest.approx(3.5 - 10))
    ahead = np.reshape(last.data, (200, 200))[95:105, 150:190]
    assert (ahead >= 0).all()
    assert ahead.mean() < 10


def test_a_loop_is_recorded_until_it_is_interrupted(rig, frames, model, model_path, tmp_path):
    rig.listen("anytime/mask")
    rig.start(name="anytime_node", model=model_path)
    bag, output = write_bag(tmp_path / "flight", frames), tmp_path / "out.mcap"
    rig.start(name="replay_node", input=bag, loop="true", record=output)
    rig.wait(lambda: len(rig.received["anytime/mask"]) > 12)
    assert rig.stop() == 0
    masks = read_bag(output)[f"{rig.namespace}/anytime/mask"]
    assert len(masks) > 4
    for _, mask in masks:
        results = AnytimeSegmenter(model).refine(frames[(stamp_of(mask) - FIRST_STAMP) // PERIOD])
        assert mask.data.tobytes() in [each.mask.tobytes() for each in results]
