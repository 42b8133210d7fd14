"""What a node meets on a vehicle."""

import os
import signal
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from live import image_message, pixels, with_profile
from pictures import ENCODED, FRAME, GREY, decode, message
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from rfseg_ros import AnytimeSegmenter, Segmenter
from rfseg_ros.ros.inputs.camera import describe_mismatch

MASK, CONFIDENCE = "segmentation/mask", "segmentation/confidence"
NODES = pytest.mark.parametrize(
    ("name", "prefix"), [("segmentation_node", "segmentation"), ("anytime_node", "anytime")]
)


@pytest.fixture
def frame(drive):
    return drive.frame(700)[0]


@pytest.fixture
def start(rig, model_path):
    def start(*topics, kind=Image, name="segmentation_node", **parameters):
        for topic in topics:
            rig.listen(topic)
        rig.start(name=name, model=model_path, **parameters)
        camera = rig.camera("image" if kind is Image else "image/compressed", kind)
        rig.status()
        return camera

    return start


def best(model, name, frame, shape=None, **settings):
    if name == "segmentation_node":
        return Segmenter(model, **settings).segment(frame, shape)
    return [*AnytimeSegmenter(model, **settings).refine(frame, shape=shape)][-1]


def test_every_encoding_gives_the_pictures_mask_and_starts_afresh(rig, start, model):
    camera = start(MASK, CONFIDENCE, blind_check="false")  # the picture is a smooth gradient
    segmenter = Segmenter(model, propagation=False, blind_check=False)
    for number, (encoding, encoded) in enumerate(ENCODED.items()):
        sent = Image(**vars(message(encoding, encoded, padding=3, big_endian=number % 4 // 2)))
        sent.header.stamp.sec, sent.header.stamp.nanosec = 1, number
        mask, confidence = map(pixels, rig.exchange(camera, sent, MASK, CONFIDENCE))
        assert np.array_equal(confidence, segmenter.segment(decode(sent)).confidence)
        if not encoding.startswith(("bayer", "yu", "uy", "nv")):  # which lose a little
            picture = np.dstack([GREY] * 3) if encoded is GREY else FRAME
            assert np.array_equal(mask, segmenter.segment(picture).mask)


def test_bad_compressed_frames_are_dropped_by_cause(rig, start, frame):
    camera, jpeg = start(MASK, kind=CompressedImage), cv2.imencode(".jpg", frame)[1].tobytes()
    size = jpeg.index(b"\xff\xc0") + 5
    vast = jpeg[:size] + (9000).to_bytes(2, "big") * 2 + jpeg[size + 4 :]
    counts = Counter()
    for cause, words, bad in [
        ("size", "too many pixels", CompressedImage(format="jpeg", data=vast)),
        ("damaged", "cut short", CompressedImage(format="jpeg", data=jpeg[:-99])),
        ("encoding", "depth", CompressedImage(format="16UC1; compressedDepth")),
        ("encoding", "video stream (H.264); decode it", CompressedImage(format="h264")),
    ]:
        camera.publish(bad)
        counts[cause] += 1
        status = rig.until_status(words)
        assert (status["level"], status[f"dropped: {cause}"]) == (
            DiagnosticStatus.ERROR,
            str(counts[cause]),
        )
    assert not rig.received[MASK]
    assert rig.exchange(camera, CompressedImage(data=jpeg))[0].width == 192


def test_a_mislabelled_camera_is_flagged_until_its_encoding_is_set(rig, start, model, frame):
    camera, sent = start(MASK, input_timeout=100), image_message(frame, 1)
    luma, chroma = np.dsplit(cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb), [1])
    packed = np.dstack([luma, chroma[:, ::2, ::-1].reshape(luma.shape)])
    sent.encoding, sent.step, sent.data = "yuv422", 2 * sent.width, packed.tobytes()
    rig.exchange(camera, sent)
    rig.until_status("set encoding")
    assert "not a known camera encoding" in rig.set(encoding="yuv")
    assert not rig.set(encoding="yuyv")
    expected = Segmenter(model).segment(cv2.cvtColor(packed, cv2.COLOR_YUV2BGR_YUY2)).mask
    assert np.array_equal(pixels(*rig.exchange(camera, sent)), expected)


def test_a_12_bit_camera_needs_no_setting_and_a_grey_one_is_flagged(rig, start, model, frame):
    camera, sent = start(MASK, input_timeout=100), image_message(np.uint16(frame) << 4, 1, "bgr16")
    assert np.array_equal(pixels(*rig.exchange(camera, sent)), Segmenter(model).segment(frame).mask)
    assert "taken as 12-bit data" in rig.log.read_text()
    assert not rig.set(bit_depth=16)
    rig.wait(lambda: rig.exchange(camera, sent) and "at most 12 bits" in rig.status()["message"])
    grey = image_message(frame[..., 1].copy(), 1, "mono8")
    rig.wait(lambda: rig.exchange(camera, grey) and "frames are grey" in rig.status()["message"])


def test_reliable_and_best_effort_cameras_are_heard_at_once(rig, start, frame):
    cameras = start(MASK), rig.camera(reliable=False)
    rig.wait(lambda: "best effort" in rig.status()["input"])
    rig.status()
    for second, camera in enumerate(cameras, 1):
        assert rig.exchange(camera, image_message(frame, second))[0].header.stamp.sec == second


@NODES
def test_settings_change_as_the_node_runs(rig, start, model, frame, name, prefix):
    topic = f"{prefix}/mask"
    camera = start(topic, name=name, use_sim_time="true")  # with no /clock at all
    changes = {"min_confidence": 0.9, "smoothing": False, "min_region": 30}
    assert not rig.set(name, **changes)
    for refused, reason in [
        ({"min_region": 5, "min_confidence": 2}, "from 0.0 to 1.0"),
        ({"max_rate": "fast"}, "must be a number"),
        ({"max_rate": float("nan")}, "nan"),
        ({"model": "lost.npz", "min_region": 5}, "no model file"),
    ]:
        assert reason in rig.set(name, **refused)
    [mask] = rig.exchange(camera, image_message(frame), topic)
    assert np.array_equal(pixels(mask), best(model, name, frame, **changes).mask)

    assert not rig.set(name, enabled=False, input_timeout=100)
    camera.publish(image_message(frame, 2))
    rig.wait(lambda: rig.status()["frames received"] == "2")
    assert rig.status()["message"] == "Disabled"
    rig.wait(lambda: rig.status() and "enabled is false" in rig.log.read_text())
    assert not rig.set(name, enabled=True, max_rate=0.001)
    rig.wait(
        lambda: camera.publish(image_message(frame, 3)) or rig.status()["dropped: rate cap"] != "0"
    )
    assert [each.header.stamp.sec for each in rig.received[topic]] in ([], [3])


def test_what_needs_a_new_segmenter_or_input_changes_as_the_node_runs(
    rig, start, model, frame, tmp_path
):
    cv2.imwrite(str(bonnet := tmp_path / "bonnet.png"), np.uint8([[0], [255]]))
    start(MASK)
    assert "names no file" in rig.set(stages=3, ignore_mask="lost.png")
    assert not rig.set(stages=3, output_scale=0.5, ignore_mask=str(bonnet), transport="compressed")
    camera = rig.camera("image/compressed", CompressedImage)
    rig.status()
    [mask] = rig.exchange(camera, CompressedImage(data=cv2.imencode(".png", frame)[1].tobytes()))
    expected = Segmenter(model, stages=3).segment(frame, (72, 96)).mask
    expected[36:] = 255
    assert np.array_equal(pixels(mask), expected)


@NODES
def test_a_small_output_with_an_ignore_mask_has_its_camera_info(
    rig, start, model, frame, tmp_path, name, prefix
):
    cv2.imwrite(str(bonnet := tmp_path / "bonnet.png"), np.uint8([[0], [0], [0], [255]]))
    topics = [f"{prefix}/{each}" for each in ("mask", "confidence", "overlay", "camera_info")]
    rig.listen(topics[3], CameraInfo)
    camera = start(*topics[:3], name=name, ignore_mask=bonnet, output_scale=0.5)
    # A sensor binned by two: (207.5, 143.5) is the middle of its region of interest.
    info = CameraInfo(width=400, height=288, binning_x=2, binning_y=2, d=[0.1])
    info.roi.x_offset, info.roi.width, info.roi.height = 16, 384, 288
    info.k = [400.0, 0.0, 207.5, 0.0, 440.0, 143.5, 0.0, 0.0, 1.0]
    info.p = np.column_stack([info.k.reshape(3, 3), [-40, 0, 0]]).ravel()
    calibrator, sent = rig.camera("camera_info", CameraInfo), image_message(frame, 5)

    def answered_with_info():
        calibrator.publish(info)  # best effort, so the first may be missed
        answers = rig.exchange(camera, sent, *topics[:3])
        return rig.received[topics[3]] and answers

    (mask, confidence, overlay), scaled = rig.wait(answered_with_info), rig.received[topics[3]][0]
    result = best(model, name, frame, (72, 96))
    result.mask[54:], result.confidence[54:] = 255, 0
    assert np.array_equal([pixels(mask), pixels(confidence)], [result.mask, result.confidence])
    assert (overlay.width, scaled.width, scaled.height, scaled.header) == (96, 96, 72, mask.header)
    assert (scaled.k.tolist(), scaled.p[3]) == ([100, 0, 47.5, 0, 110, 35.5, 0, 0, 1], -10)
    assert (scaled.binning_x, scaled.roi.width, list(scaled.d)) == (0, 0, [0.1])


def test_a_rectified_cameras_info_has_no_distortion_and_a_misfit_goes_on_as_it_is(
    rig, model_path, frame
):
    rig.listen(MASK)
    rig.listen("segmentation/camera_info", CameraInfo)
    rig.start("-r", "image:=left/image_rect", model=model_path)
    camera, calibrator = rig.camera("left/image_rect"), rig.camera("left/camera_info", CameraInfo)
    infos, projection = (
        rig.received["segmentation/camera_info"],
        [90.0, 0, 95, 0, 0, 90, 70, 0, 0, 0, 1, 0],
    )
    for width in 192, 300:
        info = CameraInfo(width=width, height=144, k=np.ones(9), d=[-0.3], p=np.array(projection))
        rig.wait(
            lambda info=info: (
                calibrator.publish(info)
                or camera.publish(image_message(frame))
                or (infos and infos[-1].width == info.width)
            )
        )
    assert (infos[0].k.tolist(), list(infos[0].d)) == ([90, 0, 95, 0, 90, 70, 0, 0, 1], [0])


def test_diagnostics_follow_latency_silence_and_qos(rig, start, frame):
    camera = start(MASK, max_latency_ms=0, input_timeout=0.5, use_sim_time="true")
    stamps = iter(np.arange(1, 100, 0.1))

    def answered():
        for _ in range(3):
            rig.exchange(camera, image_message(frame, next(stamps)))
        return "Latency" in (status := rig.status())["message"] and status

    status = rig.wait(answered)
    assert status["level"] == DiagnosticStatus.ERROR
    assert 0 < float(status["cells propagated (%)"]) < 100
    rig.wait(lambda: rig.status()["level"] == DiagnosticStatus.ERROR)
    assert "has stopped sending" in rig.until_status("No frames")["message"]
    assert not rig.received[MASK]  # nothing is sent again
    assert not rig.set(input_timeout=1000, max_latency_ms=60000)
    rig.listen(CONFIDENCE, qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    status = rig.until_status(f"does not match {rig.namespace}/{CONFIDENCE}")
    assert status["level"] == DiagnosticStatus.WARN


SUBSCRIBER = """
import rclpy, sensor_msgs.msg, sys
rclpy.init()
node = rclpy.create_node("slow")
node.create_subscription(sensor_msgs.msg.Image, sys.argv[1], lambda _: print("heard"), 9)
rclpy.spin(node)
"""


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL])
def test_a_frozen_or_dead_subscriber_holds_up_no_other(rig, start, frame, how, tmp_path):
    camera, large = start(MASK), cv2.resize(frame, (960, 720))
    node = rig.process
    # A killed process leaves its shared memory behind, so keep that small.
    usual = Path(os.environ["FASTDDS_DEFAULT_PROFILES_FILE"]).read_text()
    (profile := tmp_path / "small.xml").write_text(usual.replace("33554432", "524288"))
    command = [sys.executable, "-uc", SUBSCRIBER, f"{rig.namespace}/{MASK}"]
    rig.run(command, env=with_profile(profile))
    rig.wait(lambda: rig.exchange(camera, image_message(frame)) and "heard" in rig.log.read_text())
    subscriber, rig.process = rig.process, node
    subscriber.send_signal(how)
    try:
        for second in range(150):  # more than its queue and the shared memory hold
            assert rig.exchange(camera, image_message(large, second))[0].header.stamp.sec == second
    finally:
        subscriber.kill()


def test_two_cameras_in_two_namespaces(rig, model, model_path, drive):
    frames = {"front": drive.frame(600)[0], "rear": drive.frame(800)[0]}
    for side in frames:
        rig.listen(f"{side}/{MASK}")
        rig.start(namespace=f"{rig.namespace}/{side}", model=model_path)
    for side, frame in frames.items():
        camera = rig.camera(f"{side}/image")
        rig.status(side)
        [mask] = rig.exchange(camera, image_message(frame), f"{side}/{MASK}")
        assert np.array_equal(pixels(mask), Segmenter(model).segment(frame).mask)
    assert not any(rig.received[f"{side}/{MASK}"] for side in frames)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("library", ["_multiarray_umath", "llvmlite", "rmw_fastrtps", "/dev/shm"])
def test_a_signal_during_start_up_ends_the_node_cleanly(rig, library, how):
    rig.start(name="anytime_node")
    while library not in Path(f"/proc/{rig.process.pid}/maps").read_text():
        assert rig.process.poll() is None
    assert rig.stop(how) == 0
    assert "Traceback" not in rig.log.read_text()


def test_a_node_starts_with_nowhere_to_write(rig, start, model, frame, monkeypatch):
    for name in "HOME", "NUMBA_CACHE_DIR":
        monkeypatch.setenv(name, "/proc/nowhere")  # which not even root can make
    for name in "ROS_HOME", "ROS_LOG_DIR":
        monkeypatch.delenv(name, raising=False)
    [mask] = rig.exchange(start(MASK), image_message(frame))
    assert np.array_equal(pixels(mask), Segmenter(model).segment(frame).mask)
    assert rig.log.read_text().count("Compiling") == 1


def test_a_video_topic_is_named_with_its_remedy():
    """The wheels lack these message types, so no live topic can have them."""
    text = describe_mismatch("/image/ffmpeg", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket")
    assert "FFMPEGPacket, which is a video stream; decode it" in text
