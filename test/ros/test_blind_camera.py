"""A camera that cannot see, through a live node and the example planner."""

import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from blind_frames import blind_frames, noisy, partly_blind_frames
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from live import image_message, pixels

from rfseg_ros.datasets.synthetic_street import SyntheticStreet

EXAMPLE = Path(__file__).parents[2] / "examples/follow_road.py"


@pytest.fixture(scope="module")
def frame():
    return SyntheticStreet(480, 360).frame(700)[0]


def now(rig):
    return rig.node.get_clock().now().nanoseconds / 1e9


def start(rig, name="segmentation_node", **parameters):
    """Returns a function that sends a frame, by default stamped now, and gives both answers."""
    topics = [f"{name.removesuffix('_node')}/{each}" for each in ("mask", "confidence")]
    for topic in topics:
        rig.listen(topic)
    rig.start(name=name, input_timeout=100, max_latency_ms=60000, **parameters)
    camera = rig.camera()
    rig.status()

    def send(picture, stamp=None):
        message = image_message(picture, stamp or now(rig))
        return [pixels(each) for each in rig.exchange(camera, message, *topics)]

    return send


def start_planner(rig):
    rig.listen("cmd_vel", Twist)
    rig.run([sys.executable, EXAMPLE, "--ros-args", "-r", f"__ns:={rig.namespace}"])
    return rig.received["cmd_vel"]


@pytest.mark.parametrize("name", ["segmentation_node", "anytime_node"])
def test_blindness_is_an_error_until_the_first_good_frame(rig, frame, name):
    send = start(rig, name, familiarity_check=False)  # street has never seen a rendered frame
    for blind, cause in blind_frames(frame).values():
        mask, confidence = send(blind)
        assert (mask.min(), confidence.max()) == (255, 0)
        status = rig.status()
        assert status["level"] == DiagnosticStatus.ERROR
        assert cause in status["message"]
        assert cause in rig.log.read_text()
    assert send(frame)[0].max() < 255
    status = rig.status()
    assert (status["level"], status["frames blind"]) == (DiagnosticStatus.OK, "6")
    torn, where = partly_blind_frames(frame)["torn, green"]
    assert send(torn)[0][where].min() == 255
    assert rig.until_status("torn or covered")["level"] == DiagnosticStatus.WARN


def test_identical_frames_and_lagging_stamps_are_warnings(rig, frame):
    send, numbers = start(rig, familiarity_check=False), count(1)

    def reports(words, picture, stamp=None):
        send(picture, stamp)
        return words in (status := rig.status())["message"] and status

    assert rig.wait(lambda: reports("identical", frame))["level"] == DiagnosticStatus.WARN
    rig.wait(lambda: reports("Running", noisy(frame, 1)))
    first = now(rig)
    status = rig.wait(lambda: reports("behind", noisy(frame, n := next(numbers)), first + n / 30))
    assert status["level"] == DiagnosticStatus.WARN


def test_the_example_stops_on_each_blind_frame_and_on_old_masks(rig, frame):
    send, commands = start(rig), start_planner(rig)

    def keeps(moving, picture, age=0):
        """Whether its last few commands agree, while frames go on coming."""
        send(picture, now(rig) - age)
        return len(commands) > 3 and all((each != Twist()) == moving for each in commands[-3:])

    faults = [(blind, 0) for blind, _ in blind_frames(frame).values()] + [(frame, 5)]
    for fault in faults:
        rig.wait(lambda: keeps(True, frame))
        rig.wait(lambda fault=fault: keeps(False, *fault))
    assert "the camera cannot see" in rig.log.read_text()


def test_the_example_steers_to_the_road_and_stops_without_masks(rig, drive, model_path):
    send, commands = start(rig, model=model_path, blind_check="false"), start_planner(rig)
    frame = drive.frame(700)[0]
    for shift, turn in (70, 1), (-70, -1):  # the road lies to the left, then to the right
        picture = frame[:, np.clip(np.arange(192) + shift, 0, 191)]
        picture[:, slice(122, None) if shift > 0 else slice(70)] = frame[0, 0]

        def turns(picture=picture, turn=turn):
            send(picture)
            return commands and commands[-1].linear.x > 0 and commands[-1].angular.z * turn > 0.2

        rig.wait(turns)
    rig.wait(lambda: commands[-1] == Twist())


@pytest.mark.parametrize("name", ["segmentation_node", "anytime_node"])
def test_an_unfamiliar_scene_is_a_warning_with_a_low_confidence(rig, drive, model_path, name):
    send, usual = start(rig, name, model=model_path), drive.frame(710)[0]
    _, confidence = send(usual)
    assert rig.status()["level"] == DiagnosticStatus.OK
    _, lowered = send(usual[::-1].copy())
    status = rig.until_status("unlike the model's training images")
    assert (status["level"], float(status["novelty"]) > 1) == (DiagnosticStatus.WARN, True)
    assert np.median(lowered) < 0.7 * np.median(confidence)
