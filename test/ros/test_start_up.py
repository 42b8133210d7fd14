import os
import subprocess
import sys

import pytest

pytest.importorskip("rclpy")

from live import TIMEOUT, node_command

BOTH = [
    ("model:=lost.npz", "no model file 'lost.npz'"),
    (f"model:={__file__}", "damaged or not a model"),
    ("min_confidence:=2.0", "min_confidence must be from 0.0 to 1.0"),
    ("transport:=theora", "transport must be auto or raw or compressed"),
    ("min_confidense:=0.5", "did you mean 'min_confidence'"),
    ("ignore_mask:=lost.png", "ignore_mask names no file"),
    ("use_sim_time:=perhaps", "use_sim_time"),
]
REALTIME = [
    ("model:=street-context", "cannot go by superpixels"),
    ("trees:=3", "trees does not apply to a boosted model"),
    ("refresh_period:=often", "refresh_period must be a whole number"),
    ("qos_overrides./segmentation/mask.publisher.reliability:=usually", "usually"),
]
ANYTIME = [
    ("model:=street-quadtree", "nothing to refine"),
    ("deadline_ms:=-5", "deadline_ms must be from 0.0"),
    ("stride:=2", "stride does not apply to a boosted model"),
    ("deadline:=5", "'deadline_ms'?"),
]


@pytest.mark.parametrize(
    ("node", "parameter", "cause"),
    [("segmentation_node", *case) for case in BOTH + REALTIME]
    + [("anytime_node", *case) for case in BOTH + ANYTIME],
)
def test_a_wrong_parameter_gives_one_line(node, parameter, cause):
    assert cause in refusal([*node_command(node), "-p", parameter])


def refusal(command, **options):
    run = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **options)
    chatter = "[INFO]", "[WARN]", "Compiling"
    [line] = [line for line in run.stderr.splitlines() if not line.startswith(chatter)]
    assert run.returncode == 1
    return line


def test_a_section_that_misses_the_nodes_namespace_is_refused(tmp_path):
    (path := tmp_path / "own.yaml").write_text("segmentation_node: {ros__parameters: {stages: 1}}")
    command = [*node_command(), "-r", "__ns:=/front", "--params-file", path]
    assert "name it /front/segmentation_node" in refusal(command)


def test_a_sourced_ros_must_have_vision_msgs():
    program = """import sys
sys.modules["vision_msgs"] = None
from rfseg_ros.ros.main import segmentation_node
sys.exit(segmentation_node())"""
    sourced = {"ROS_DISTRO": "kilted"} | dict(os.environ)
    assert "vision_msgs is missing" in refusal([sys.executable, "-c", program], env=sourced)
