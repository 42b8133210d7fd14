import subprocess

import pytest

pytest.importorskip("rclpy")

from live import PATIENCE, node_command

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
    ("refresh_period:=often", "refresh_period must be a whole number"),
    ("qos_overrides./segmentation/mask.publisher.reliability:=usually", "usually"),
]
ANYTIME = [
    ("model:=street-quadtree", "nothing to refine"),
    ("deadline_ms:=-5", "deadline_ms must be from 0.0"),
    ("deadline:=5", "'deadline_ms'?"),
]


@pytest.mark.parametrize(
    ("node", "parameter", "cause"),
    [("segmentation_node", *case) for case in BOTH + REALTIME]
    + [("anytime_node", *case) for case in BOTH + ANYTIME],
)
def test_a_wrong_parameter_gives_one_line(node, parameter, cause):
    run = subprocess.run(
        [*node_command(node), "-p", parameter], capture_output=True, text=True, timeout=PATIENCE
    )
    [line] = [
        line for line in run.stderr.splitlines() if not line.startswith(("[WARN]", "Compiling"))
    ]
    assert run.returncode == 1
    assert cause in line
