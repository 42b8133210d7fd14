import json
import re

import cv2
import pytest

from rfseg_ros.cli.main import main
from rfseg_ros.recordings.opening import open_recording

pytest.importorskip("rclpy")


def test_the_rendered_demo_trains_streams_and_scores(tmp_path, capsys):
    assert main(["demo", "--frames", "20", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "The scene is rendered" in printed
    realtime, anytime = map(float, re.findall(r"global (\S+)", printed))
    assert min(realtime, anytime) > 90
    answered = int(re.search(r"(\d+) of 20", printed)[1])
    assert len(list(open_recording(tmp_path / "demo.mp4"))) == answered > 0
    assert cv2.imread(str(tmp_path / "demo.png")).shape[1] >= 3 * 480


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
