import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from live import TIMEOUT, image_message, pixels
from rcl_interfaces.srv import DescribeParameters
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from rfseg_ros import Segmenter, load_model
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.images.drawing import Palette
from rfseg_ros.settings import NodeSettings, SegmenterSettings

MASK, CONFIDENCE = "segmentation/mask", "segmentation/confidence"
# The node, but its work on a frame lasts for as long as the file named first exists.
HELD_NODE = """
import os, sys, time
from rfseg_ros import Segmenter
from rfseg_ros.ros.main import segmentation_node

hold, segment = sys.argv.pop(1), Segmenter.segment

def segment_when_released(*arguments, **options):
    while os.path.exists(hold):
        print("Held", flush=True)
        time.sleep(0.05)
    return segment(*arguments, **options)

Segmenter.segment = segment_when_released
sys.exit(segmentation_node())
"""


@pytest.fixture(scope="module")
def scene():
    return SyntheticStreet(333, 250).frame(700)


@pytest.fixture
def camera(rig, model_path):
    rig.listen(MASK)
    rig.start(model=model_path)
    camera = rig.camera()
    rig.status()
    return camera


def test_every_topic_carries_the_librarys_result(rig, model, model_path, scene):
    frame, truth = scene
    topics = [f"segmentation/{name}" for name in ("mask", "confidence", "color", "overlay")]
    for topic in topics:
        rig.listen(topic)
        rig.listen(f"{topic}/compressed", CompressedImage)
    rig.start(model=model_path, min_confidence=0.5, preset="accurate")
    camera, sent = rig.camera(), image_message(frame[..., ::-1], 12.5, "rgb8")
    rig.status()
    answers = rig.exchange(camera, sent, *topics, *(f"{topic}/compressed" for topic in topics))

    result = Segmenter(model, min_confidence=0.5, preset="accurate").segment(frame)
    assert (result.mask == truth).mean() > 0.9
    palette = np.zeros((256, 3))
    palette[: len(model.classes)] = [each.colour[::-1] for each in model.classes]
    colour = palette[result.mask]
    expected = [result.mask, result.confidence, colour, np.rint((frame + colour) / 2)]
    assert [each.encoding for each in answers[:4]] == ["mono8", "mono8", "bgr8", "bgr8"]
    for raw, compressed, image in zip(answers[:4], answers[4:], expected, strict=True):
        assert raw.header == compressed.header == sent.header
        assert raw.step == image[0].size
        assert np.array_equal(pixels(raw), image)
        decoded = cv2.imdecode(np.frombuffer(compressed.data, np.uint8), cv2.IMREAD_UNCHANGED)
        assert abs(decoded - image.astype(int)).mean() <= (4 if "jpeg" in compressed.format else 0)


def test_a_large_jpeg_is_read_reduced_and_answered_at_its_own_size(rig, model, model_path):
    overlay_topic, (frame, _) = "segmentation/overlay", SyntheticStreet(400, 300).frame(700)
    for topic in MASK, overlay_topic:
        rig.listen(topic)
    rig.start(model=model_path)
    camera, data = rig.camera("image/compressed", CompressedImage), cv2.imencode(".jpg", frame)[1]
    rig.status()
    sent = CompressedImage(format="jpeg", data=data.tobytes())
    mask, overlay = map(pixels, rig.exchange(camera, sent, MASK, overlay_topic))
    half = cv2.imdecode(data, cv2.IMREAD_REDUCED_COLOR_2)
    assert np.array_equal(mask, Segmenter(model).segment(half, (300, 400)).mask)
    whole = cv2.imdecode(data, cv2.IMREAD_COLOR)
    assert np.array_equal(overlay, Palette(model.classes).overlay(whole, mask))


def test_real_street_frames_get_correct_masks(rig, real_data):
    rig.listen(MASK)
    rig.start()
    camera, segmenter, right = rig.camera(), Segmenter(load_model("street")), []
    rig.status()
    for number, (frame, truth) in enumerate(open_dataset(real_data / "camseq")):
        [mask] = map(pixels, rig.exchange(camera, image_message(frame, 1 + number / 15)))
        assert np.array_equal(mask, segmenter.segment(frame).mask)
        right.append((mask == truth)[truth != 255].mean())
    assert 100 * np.mean(right) >= 91.23  # the measured score less 0.3


def test_the_quadtree_forest_runs_in_the_node(rig, drive):
    rig.listen(MASK)
    rig.start(model="street-quadtree", trees=3)
    camera, segmenter = rig.camera(), Segmenter(load_model("street-quadtree"), trees=3)
    rig.status()
    for number in range(2):
        frame, _ = drive.frame(600 + number / 3)
        [mask] = rig.exchange(camera, image_message(frame, 1 + number / 15))
        assert np.array_equal(pixels(mask), segmenter.segment(frame).mask)


def test_labels_propagate_except_across_a_break_in_the_stamps(rig, camera, model, scene):
    rig.listen(CONFIDENCE)
    rig.status()
    frames = scene[0], (scene[0] + np.array([0, -10, 20])).clip(0, 255).astype(np.uint8)
    fresh = [Segmenter(model).segment(frame).confidence for frame in frames]
    was_reset = []
    for number, seconds in enumerate([10, 10.1, 10.05, 10.55, 11.06, 11.06, 0, 0, 0.1, 0.2]):
        [answer] = rig.exchange(camera, image_message(frames[number % 2], seconds), CONFIDENCE)
        was_reset.append(np.array_equal(pixels(answer), fresh[number % 2]))
    assert was_reset == [True, False, True, False, True, True, True, True, True, False]


def test_bad_frames_are_counted_and_the_node_goes_on(rig, camera, scene):
    for cause, changes in ("encoding", {"encoding": "32FC1"}), ("damaged", {"height": 9999}):
        bad = image_message(scene[0], 1)
        for name, value in changes.items():
            setattr(bad, name, value)
        camera.publish(bad)
        rig.wait(lambda cause=cause: rig.status()[f"dropped: {cause}"] == "1")
    good = image_message(scene[0], 2)
    assert rig.exchange(camera, good)[0].header == good.header
    assert rig.status()["frames processed"] == "1"
    assert rig.log.read_text().count("Dropped a frame") == 1
    assert "a depth image (32FC1)" in rig.log.read_text()


def test_only_the_newest_waiting_frame_is_answered(rig, model_path, scene, tmp_path):
    hold, frame, masks = tmp_path / "hold", scene[0][:40, :40], rig.received[MASK]
    arguments = "--ros-args", "-r", f"__ns:={rig.namespace}", "-p", f"model:={model_path}"
    rig.listen(MASK)
    rig.run([sys.executable, "-c", HELD_NODE, hold, *arguments])
    camera = rig.camera()
    rig.status()
    rig.exchange(camera, image_message(frame))
    hold.touch()
    camera.publish(image_message(frame, 1))
    rig.wait(lambda: "Held" in rig.log.read_text())
    for seconds in range(2, 16):
        camera.publish(image_message(frame, seconds))
    assert camera.wait_for_all_acked(Duration(seconds=TIMEOUT))
    hold.unlink()
    rig.wait(lambda: masks and masks[-1].header.stamp.sec == 15)
    assert [mask.header.stamp.sec for mask in masks] == [1, 15]
    status = rig.status()
    missed = int(status["dropped: lost in transport"]) + int(status["dropped: overtaken"])
    assert missed == 13 or os.environ.get("ROS_DISTRO") == "humble"


def test_the_input_follows_its_publishers(rig, model, model_path, scene):
    rig.listen(MASK)
    rig.start("-r", "image:=camera/raw", model=model_path)
    raw, expected = image_message(scene[0]), Segmenter(model).segment(scene[0]).mask
    compressed = CompressedImage(format="png", data=cv2.imencode(".png", scene[0])[1].tobytes())
    for topic, message, reliable, source in [
        ("camera/raw", raw, False, "camera/raw (best effort)"),
        ("camera/raw", raw, True, "camera/raw (reliable)"),
        ("camera/raw/compressed", compressed, True, "camera/raw/compressed (reliable)"),
        ("camera/raw", compressed, True, "camera/raw (reliable)"),
    ]:
        camera = rig.camera(topic, type(message), reliable)
        rig.wait(lambda source=source: rig.status()["input"] == f"{rig.namespace}/{source}")
        rig.status()
        assert np.array_equal(pixels(*rig.exchange(camera, message)), expected)
        rig.node.destroy_publisher(camera)


def test_a_first_start_says_that_it_compiles(rig, model, model_path, scene, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    rig.listen(MASK)
    rig.start(model=model_path)
    camera = rig.camera()
    rig.status()
    [mask] = rig.exchange(camera, image_message(scene[0]))
    assert np.array_equal(pixels(mask), Segmenter(model).segment(scene[0]).mask)
    assert rig.log.read_text().count("Compiling") == 1


def test_a_compressed_topic_can_be_named_outright(rig, model_path):
    rig.start("-r", "image:=front/compressed", model=model_path)
    assert rig.status()["input"] == f"{rig.namespace}/front/compressed (reliable)"


def test_a_topic_is_read_by_its_type_whatever_its_name(rig, model, model_path, scene):
    rig.listen(MASK)
    camera = rig.node.create_publisher(Image, "front/compressed", 1)
    rig.start("-r", "image:=front/compressed", model=model_path)
    rig.wait(camera.get_subscription_count)
    rig.status()
    [mask] = rig.exchange(camera, image_message(scene[0]))
    assert np.array_equal(pixels(mask), Segmenter(model).segment(scene[0]).mask)


def test_the_console_lists_the_cameras_when_the_topic_has_no_publisher(rig):
    rig.node.create_publisher(CompressedImage, "/a_camera/jpeg", 1)
    rig.start("-r", "image:=imgae")
    advice = f"{rig.namespace}/imgae has no publisher; set image:= to one of /a_camera/jpeg"
    rig.wait(lambda: advice in rig.log.read_text())
    assert "segmentation/mask" not in rig.until_status(advice)["message"]
    assert "Using the model street. Trained on" in rig.log.read_text()
    assert "not for commercial use" in rig.log.read_text()


def test_a_live_setting_that_the_model_has_no_use_for_is_refused(rig):
    rig.start(model="street-quadtree")
    assert "preset does not apply to a quadtree model" in rig.set(preset="fast")
    assert not rig.set(min_region=3)


def test_nothing_is_computed_without_subscribers(rig, model_path, scene):
    rig.start(model=model_path)
    camera = rig.camera()
    status = rig.status()
    assert status["level"] != DiagnosticStatus.OK
    assert status["message"].startswith("No frames")
    camera.publish(image_message(scene[0]))
    rig.wait(lambda: rig.status()["frames received"] == "1")
    assert rig.status()["frames processed"] == "0"


def test_parameters_are_described_and_qos_can_be_overridden(rig, model_path):
    override = f"qos_overrides.{rig.namespace}/{MASK}.publisher.reliability"
    rig.start(
        model=model_path, meant_for_another_node=1, deadline_ms=5, **{override: "best_effort"}
    )
    rig.status()
    settings = NodeSettings.describe() + SegmenterSettings.describe()
    answer = rig.call(DescribeParameters, "describe_parameters", names=[s.name for s in settings])
    for setting, descriptor in zip(settings, answer.descriptors, strict=True):
        assert descriptor.description == setting.description
        ranges = [*descriptor.floating_point_range, *descriptor.integer_range]
        assert [(r.from_value, r.to_value) for r in ranges] == [setting.limits] * bool(
            setting.limits
        )
    for topic, policy in (MASK, "BEST_EFFORT"), (CONFIDENCE, "RELIABLE"):
        [publisher] = rig.node.get_publishers_info_by_topic(f"{rig.namespace}/{topic}")
        assert publisher.qos_profile.reliability == ReliabilityPolicy[policy]
    assert "Ignoring the unknown parameter 'meant_for_another_node'" in rig.log.read_text()
    assert "Leaving deadline_ms to the other nodes" in rig.log.read_text()


def test_label_info_reaches_a_late_subscriber(rig, camera, model):
    messages = pytest.importorskip("vision_msgs.msg")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    rig.listen("segmentation/label_info", messages.LabelInfo, latched)
    [info] = rig.wait(lambda: rig.received["segmentation/label_info"])
    names = dict(enumerate(each.name for each in model.classes)) | {255: "unlabeled"}
    assert {each.class_id: each.class_name for each in info.class_map} == names


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_node_cleanly(rig, camera, scene, how):
    rig.exchange(camera, image_message(scene[0]))
    assert rig.stop(how) == 0
    log = rig.log.read_text()
    assert "Traceback" not in log
    assert log.count("label_info is off") == (0 if find_spec("vision_msgs") else 1)


def test_the_node_under_test_has_no_network_socket(rig, camera):
    process = Path(f"/proc/{rig.process.pid}")
    targets = [str(link.readlink()) for link in process.glob("fd/*")]
    assert any("/dev/shm/" in target for target in targets)
    tables = [path for path in process.glob("net/*") if path.name in ("udp", "udp6", "tcp", "tcp6")]
    inodes = {line.split()[9] for path in tables for line in path.read_text().splitlines()[1:]}
    assert not {f"socket:[{inode}]" for inode in inodes} & set(targets)
