"""The package as colcon installs it and ros2 launch starts it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from live import PATIENCE, image_message, pixels
from rcl_interfaces.srv import GetParameters

from rfseg_ros import Segmenter, load_model

LAUNCH = ["ros2", "launch", "rfseg_ros", "segmentation.launch.py"]
needs_launch = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2launch is not installed")


@pytest.fixture(scope="module")
def sourced(tmp_path_factory):
    """A prefix for commands, which sources a new workspace with this package built in it."""
    pytest.importorskip("colcon_ros")
    workspace = tmp_path_factory.mktemp("workspace")
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")
    shutil.copytree(Path(__file__).parents[2], workspace / "src/rfseg_ros", ignore=litter)
    environment = {"AMENT_PREFIX_PATH": sys.prefix, **os.environ}
    subprocess.run(
        [sys.executable, "-m", "colcon", "build"], cwd=workspace, env=environment, check=True
    )
    return ["sh", "-c", 'cd "$0" && . install/local_setup.sh && exec "$@"', str(workspace)]


def answer(rig, frame, topic):
    rig.listen("segmentation/mask")
    camera = rig.camera(topic)
    rig.status()
    return pixels(*rig.exchange(camera, image_message(frame)))


def test_the_installed_node_runs_with_its_parameter_file(rig, sourced, drive):
    node = "install/rfseg_ros/lib/rfseg_ros/segmentation_node"
    parameters = "install/rfseg_ros/share/rfseg_ros/config/segmentation.yaml"
    rig.run(
        [*sourced, node, "--ros-args", "-r", f"__ns:={rig.namespace}", "--params-file", parameters]
    )
    frame, _ = drive.frame(600)
    assert np.array_equal(
        answer(rig, frame, "image"), Segmenter(load_model("street")).segment(frame).mask
    )
    assert Path(sourced[-1], "install/rfseg_ros/share/rfseg_ros/launch", LAUNCH[-1]).exists()


@needs_launch
@pytest.mark.parametrize("model_argument", [False, True])
def test_launch_arguments_reach_the_node(rig, sourced, model_path, drive, tmp_path, model_argument):
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text(
        f"/**:\n  ros__parameters:\n    model: {model_path}\n    smoothing: false"
    )
    arguments = [f"namespace:={rig.namespace}", "image:=/camera/image_raw", "use_sim_time:=true"]
    arguments += [f"params_file:={parameters}", *["model:=street"] * model_argument]
    rig.run([*sourced, *LAUNCH, *arguments])
    frame, _ = drive.frame(600)
    segmenter = Segmenter(load_model("street" if model_argument else model_path), smoothing=False)
    assert np.array_equal(answer(rig, frame, "/camera/image_raw"), segmenter.segment(frame).mask)
    assert rig.call(GetParameters, "get_parameters", names=["use_sim_time"]).values[0].bool_value
    assert rig.stop() == 0
    assert "process has finished cleanly" in rig.log.read_text()


@needs_launch
@pytest.mark.parametrize("argument", ["model:=lost.npz", "params_file:=lost.yaml"])
def test_launch_fails_with_a_missing_file(sourced, argument):
    run = subprocess.run(
        [*sourced, *LAUNCH, argument], capture_output=True, text=True, timeout=PATIENCE
    )
    assert run.returncode != 0
    assert argument.partition(":=")[2] in run.stdout + run.stderr
    assert "Traceback" not in run.stdout + run.stderr
