import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from rfseg_ros import load_model, save_model
from rfseg_ros.cli.main import main
from rfseg_ros.recordings.opening import open_recording
from rfseg_ros.ros.harness import closed_loop
from rfseg_ros.ros.harness.isolation import unused_domain
from rfseg_ros.ros.harness.track import PERIOD, Drive

pytest.importorskip("rclpy")


@pytest.fixture(scope="module")
def course_model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(closed_loop, "TRAINING_SEEDS", closed_loop.TRAINING_SEEDS[:20])
        patch.setattr(closed_loop, "TREES", 12)
        return closed_loop.train_for_courses(tmp_path_factory.mktemp("courses"))


def test_the_rendered_demo_drives_scores_and_draws(course_model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("rfseg_ros.cli.demo_drive.train_for_courses", lambda *_: course_model)
    assert main(["demo", "--frames", "10", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "Course unfinished after 1.0 simulated seconds" in printed
    realtime, anytime = map(float, re.findall(r"global (\S+)", printed))
    assert min(realtime, anytime) > 90
    assert len(list(open_recording(tmp_path / "demo.mp4"))) == 10
    camera, *masks, costs = np.hsplit(cv2.imread(str(tmp_path / "demo.png")), 4)
    assert [each[-20, 240].tolist() for each in masks] == [[128, 64, 128]] * 2  # road
    assert (costs[40:-4, 4:-4] == 255).all(axis=2).mean() > 0.1  # free
    assert camera[-40:-4, 4:-4].max() < 255


def test_the_vehicle_passes_an_obstacle_and_stops_when_the_lens_is_covered(course_model, tmp_path):
    [track] = closed_loop.run_courses(course_model, Drive([101], covered_from=6.5), tmp_path)
    obstacle = track.course.obstacles[0]
    assert obstacle.distance(*track.course.pose(5)[:2]) < 0  # in the middle of the road
    assert obstacle.base[:, 0].max() < 6.5 < track.steps[-1].x
    assert (track.outcome, track.off_road) == ("stopped", 0)
    assert track.clearance > 0.1
    covered = [step for step in track.steps if step.x > 6.5]
    assert not any(step.is_answered for step in covered)
    assert 0 < sum(step.speed > 0 for step in covered) * PERIOD <= 1


def test_the_demo_fails_on_a_collision(course_model, tmp_path, capsys):
    model = load_model(course_model)
    reckless = replace(model, costs={**model.costs, "road": 30, "obstacle": 0})
    save_model(reckless, path := tmp_path / "reckless.npz")
    assert main(["demo", "--model", str(path), "-o", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "Course collided" in printed.out
    assert "the vehicle hit an obstacle" in printed.err
    assert (tmp_path / "demo.png").exists()


def test_the_flight_finds_a_site_on_land_and_draws_it(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(closed_loop, "TREES", 8)
    assert main(["demo", "--scene", "flight", "--frames", "6", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "announced for 6 of 6 frames" in printed
    assert float(re.search(r"(\S+)% of the announced", printed)[1]) > 97
    assert len(list(open_recording(tmp_path / "demo.mp4"))) == 6
    costs = np.hsplit(cv2.imread(str(tmp_path / "demo.png")), 3)[2]
    assert (abs(costs - np.array([40, 160, 0])).max(axis=2) < 30).sum() > 50  # the circle


def test_the_demo_refuses_to_drive_without_costs(model_path, tmp_path, capsys):
    assert main(["demo", "--model", str(model_path), "-o", str(tmp_path)]) == 1
    assert "has no ground costs" in capsys.readouterr().err


def test_the_demo_streams_an_input_through_street(dataset, tmp_path, capsys):
    assert main(["demo", str(dataset / "images"), "-o", str(tmp_path)]) == 0
    assert "rendered" not in capsys.readouterr().out
    top_of_the_masks = cv2.imread(str(tmp_path / "demo.png"))[60, 490:]
    assert [128, 128, 128] in top_of_the_masks.tolist()  # street's sky


def test_bench_runs_the_nodes_beside_an_echo(dataset, capsys):
    assert main(["bench", str(dataset / "images"), "--node", "--passes", "1", "--json"]) == 0
    nodes = json.loads(capsys.readouterr().out)["nodes"]
    anytime = [f"anytime at {rate} Hz" for rate in (5, 30, 120)]
    assert list(nodes) == ["segmentation_node", "echo node", *anytime]
    assert [measurement["sent"] for measurement in nodes.values()] == [90, 90, 15, 90, 360]
    assert all(0 < each["answered"] == each["answers"] <= each["sent"] for each in nodes.values())
    assert all(1 <= nodes[name]["stages"] <= 5 for name in anytime)


def test_a_domain_with_a_leftover_port_is_passed_over(tmp_path):
    first = unused_domain(tmp_path)
    (tmp_path / f"fastdds_port{7400 + 250 * int(first)}").touch()
    assert unused_domain(tmp_path) != first
