import json
import re

import cv2
import pytest

from rfseg_ros.cli.main import main
from rfseg_ros.media.recording import Recording

pytest.importorskip("rclpy")


def test_the_rendered_demo_trains_streams_and_scores(tmp_path, capsys):
    assert main(["demo", "--frames", "20", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "The scene is rendered" in printed
    assert float(re.search(r"global (\S+)", printed)[1]) > 93
    answered = int(re.search(r"(\d+) of 20", printed)[1])
    assert len(list(Recording(tmp_path / "demo.mp4"))) == answered > 0
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (480, 1280, 3)


def test_the_demo_streams_an_input_through_street(dataset, tmp_path, capsys):
    assert main(["demo", str(dataset / "images"), "-o", str(tmp_path)]) == 0
    assert "rendered" not in capsys.readouterr().out
    top_of_the_mask = cv2.imread(str(tmp_path / "demo.png"))[10, 192:]
    assert [128, 128, 128] in top_of_the_mask.tolist()  # street's sky


def test_bench_runs_the_node_beside_an_echo(dataset, capsys):
    assert main(["bench", str(dataset / "images"), "--node", "--passes", "1", "--json"]) == 0
    nodes = json.loads(capsys.readouterr().out)["nodes"]
    assert list(nodes) == ["segmentation_node", "echo node"]
    assert all(0 < trial["answered"] <= trial["sent"] == 100 for trial in nodes.values())
