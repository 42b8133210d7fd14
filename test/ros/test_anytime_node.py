import signal
import threading
from itertools import count, groupby
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from live import TIMEOUT, image_message, pixels
from rclpy.parameter import Parameter

from rfseg_ros import AnytimeSegmenter, load_model
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.ros.anytime_node import AnytimeNode

BEST, CONFIDENCE, REFINEMENTS = "anytime/mask", "anytime/confidence", "anytime/refinements/mask"
TOPICS = BEST, CONFIDENCE, REFINEMENTS


@pytest.fixture(scope="module")
def frames():
    return [SyntheticStreet(333, 250).frame(distance)[0] for distance in (700, 710, 720)]


def connect(rig, topics=TOPICS, **parameters):
    for topic in topics:
        rig.listen(topic, qos=1000)
    if parameters:
        rig.start(name="anytime_node", **parameters)
    camera = rig.camera()
    rig.status()
    return camera


@pytest.fixture
def inner_node(rig, model_path):
    """The node in this process, where a test can act at a chosen step of its work."""
    overrides = [Parameter("model", value=str(model_path))]
    node = AnytimeNode(context=rig.context, namespace=rig.namespace, parameter_overrides=overrides)
    rig.executor.add_node(node)
    yield node
    node.destroy_node()


def check_outputs(rig, model, sent, last_stamp, **settings):
    """Each frame has its first refinements in order, and the last of them once as its best map.

    `sent` maps stamps to frames. Returns how many stages each stamp reached.
    """
    best, confidences, refinements = (rig.received[topic] for topic in TOPICS)

    def stamp(message):
        return message.header.stamp.sec

    rig.wait(lambda: all(each and stamp(each[-1]) == last_stamp for each in (best, confidences)))
    rig.status()  # time for a surplus message to show
    groups = [(key, list(group)) for key, group in groupby(refinements, stamp)]
    assert [key for key, _ in groups] == list(map(stamp, best)) == sorted({*map(stamp, best)})
    segmenter = AnytimeSegmenter(model, **settings)
    for (key, group), mask, confidence in zip(groups, best, confidences, strict=True):
        expected = list(segmenter.refine(sent[key]))[: len(group)]
        assert np.array_equal(list(map(pixels, group)), [result.mask for result in expected])
        assert np.array_equal(pixels(mask), expected[-1].mask)
        assert np.array_equal(pixels(confidence), expected[-1].confidence)
        header = image_message(sent[key], key).header
        assert all(each.header == header for each in (*group, mask, confidence))
    return {key: len(group) for key, group in groups}


def test_a_last_frame_gets_every_stage_and_then_the_worker_sleeps(rig, model, model_path, frames):
    def thread_times():
        paths = Path(f"/proc/{rig.process.pid}").glob("task/*/schedstat")
        return {path: int(path.read_text().split()[0]) for path in paths}

    camera = connect(rig, model=model_path, min_confidence=0.5)
    before = thread_times()
    camera.publish(image_message(frames[0], 7))
    assert check_outputs(rig, model, {7: frames[0]}, 7, min_confidence=0.5) == {7: 4}
    done = thread_times()
    worker = max(done, key=lambda thread: (int(thread.parent.name), done[thread] > before[thread]))
    assert done[worker] > before[worker]
    assert rig.status()["frames processed"] == "1"
    assert thread_times()[worker] == done[worker]


@pytest.mark.parametrize(("step", "stages"), [(0, 1), (2, 1), (8, 2), (12, 3)])
def test_a_new_frame_ends_the_work_at_that_very_step(rig, inner_node, model, frames, step, stages):
    camera, latest_frame, steps = connect(rig), inner_node.session._latest, count()
    should_stop, put, received = latest_frame.should_stop, latest_frame.put, threading.Semaphore(0)
    answers = []

    def put_and_tell(message):
        put(message)
        received.release()

    def send_a_frame_first():
        if next(steps) == step:
            camera.publish(image_message(frames[1], 2))
            assert all(received.acquire(timeout=TIMEOUT) for _ in range(2))
        answers.append(should_stop())
        return answers[-1]

    latest_frame.put, latest_frame.should_stop = put_and_tell, send_a_frame_first
    camera.publish(image_message(frames[0], 1))
    assert check_outputs(rig, model, {1: frames[0], 2: frames[1]}, 2) == {1: stages, 2: 4}
    assert np.flatnonzero(answers).tolist() == [step]


def test_a_failure_in_the_worker_reaches_the_executor(rig, inner_node, frames):
    camera = connect(rig)
    inner_node.session._latest.should_stop = lambda: 1 / 0
    camera.publish(image_message(frames[0], 1))
    with pytest.raises(ZeroDivisionError):
        rig.wait(lambda: rig.received[BEST])


def test_a_stuck_worker_is_an_error(rig, inner_node, frames):
    camera, released = connect(rig), threading.Event()
    inner_node.session._latest.should_stop = lambda: released.wait(TIMEOUT)
    camera.publish(image_message(frames[0], 1))
    status = rig.until_status("Stuck")
    released.set()
    assert status["level"] == DiagnosticStatus.ERROR


def test_a_flood_of_frames_keeps_the_order_and_starves_nothing(rig, model, model_path, frames):
    depths = {
        f"qos_overrides.{rig.namespace}/{topic}.publisher.depth": 1000 for topic in TOPICS
    }  # this process reads nothing while it floods
    camera = connect(rig, model=model_path, **depths)
    sent = {second: frames[second % 3] for second in range(1, 301)}
    for second, frame in sent.items():
        camera.publish(image_message(frame, second))
    assert check_outputs(rig, model, sent, 300)[300] == 4


def test_the_context_forest_publishes_every_level(rig, frames):
    connect(rig, model="street-context", stride=4).publish(image_message(frames[0], 1))
    assert check_outputs(rig, load_model("street-context"), {1: frames[0]}, 1, stride=4) == {1: 15}


def test_a_passed_deadline_leaves_the_first_stage(rig, model, model_path, frames):
    camera = connect(rig, model=model_path, deadline_ms=0.001)
    camera.publish(image_message(frames[0], 1))
    assert check_outputs(rig, model, {1: frames[0]}, 1) == {1: 1}


def test_diagnostics_show_stages_and_bad_frames(rig, model_path, frames):
    camera, bad = connect(rig, [REFINEMENTS], model=model_path), image_message(frames[0])
    bad.encoding = "32FC1"
    camera.publish(bad)
    rig.wait(lambda: rig.status()["dropped: encoding"] == "1")
    reports = rig.received["/diagnostics"]
    camera.publish(image_message(frames[0], 1))

    def stages():
        values = (value for report in reports for value in report.status[0].values)
        return {each.key: each.value for each in values if each.key.startswith("stages")}

    assert rig.wait(stages) == {f"stages reached {name}": "4" for name in ("min", "mean", "max")}
    assert [each.header.stamp.sec for each in rig.received[REFINEMENTS]] == [1] * 4


def test_the_queue_of_refinements_holds_all_stages_of_a_frame(inner_node, model):
    [publisher] = [each for each in inner_node.publishers if each.topic.endswith(REFINEMENTS)]
    assert publisher.qos_profile.depth >= len(model.forest.stages)


def test_a_session_can_be_replaced_by_one_with_another_model(rig, inner_node, model, frames):
    camera, street = connect(rig), load_model("street")
    counts = len(list(inner_node.publishers)), threading.active_count()
    assert "nothing to refine" in rig.set("anytime_node", model="street-quadtree")
    camera.publish(image_message(frames[0], 1))
    assert check_outputs(rig, model, {1: frames[0]}, 1) == {1: 4}

    assert not rig.set("anytime_node", model="street")
    assert (len(list(inner_node.publishers)), threading.active_count()) == counts
    assert inner_node.get_parameter("class_names").value == [each.name for each in street.classes]
    for topic in TOPICS:
        rig.received[topic].clear()
    rig.status()
    camera.publish(image_message(frames[0], 2))
    assert check_outputs(rig, street, {2: frames[0]}, 2) == {2: 5}


def test_nothing_is_refined_without_subscribers(rig, model_path, frames):
    connect(rig, [], model=model_path, input_timeout=100).publish(image_message(frames[0]))
    while (status := rig.status())["frames received"] == "0":
        assert status["message"].startswith("No frames")
    assert status["message"] == "No subscribers"
    assert rig.status()["frames processed"] == "0"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_node_cleanly(rig, model_path, frames, how):
    camera = connect(rig, model=model_path)
    rig.exchange(camera, image_message(frames[0]), BEST)
    for frame in frames:
        camera.publish(image_message(frame))
    assert rig.stop(how) == 0
    assert "Traceback" not in rig.log.read_text()


def test_a_real_street_frame_gets_better_maps(rig, real_data):
    frame, truth = next(iter(open_dataset(real_data / "camseq")))
    connect(rig, model="street").publish(image_message(frame, 1))
    assert check_outputs(rig, load_model("street"), {1: frame}, 1)[1] >= 5
    first, *_, last = ((pixels(each) == truth).sum() for each in rig.received[REFINEMENTS])
    assert first < last
