"""The package as colcon installs it and ros2 launch starts it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from bags import read_bag, write_bag
from builders import LITTER
from live import TIMEOUT, image_message, node_command, pixels
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import GetParameters

from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
from rfseg_ros.ros.launch.plan import plan_nodes

LAUNCH = ["ros2", "launch", "rfseg_ros", "segmentation.launch.py"]
needs_launch = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2launch is not installed")


def colcon(workspace, *arguments):
    environment = {"AMENT_PREFIX_PATH": sys.prefix, **os.environ}
    command = [sys.executable, "-m", "colcon", *arguments]
    subprocess.run(command, cwd=workspace, env=environment, check=True)


def build(workspace, *options):
    """A prefix for commands, which sources a new workspace with this package built in it."""
    pytest.importorskip("colcon_ros")
    shutil.copytree(Path(__file__).parents[2], workspace / "src/rfseg_ros", ignore=LITTER)
    colcon(workspace, "build", *options)
    return ["sh", "-c", 'cd "$0" && . install/local_setup.sh && exec "$@"', str(workspace)]


@pytest.fixture(scope="module")
def sourced(tmp_path_factory):
    return build(tmp_path_factory.mktemp("workspace"))


@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_colcon_builds_and_tests_the_package(tmp_path, options):
    sourced = build(tmp_path, *options)
    about = subprocess.check_output([*sourced, "install/rfseg_ros/lib/rfseg_ros/rfseg", "info"])
    assert bytes(tmp_path) in about
    assert (tmp_path / "install/rfseg_ros/share/rfseg_ros/config/large_images.xml").exists()
    colcon(
        tmp_path, "test", "--return-code-on-test-failure", "--pytest-args", "test/test_project.py"
    )
    assert "test_the_two_manifests_agree" in (tmp_path / "build/rfseg_ros/pytest.xml").read_text()


def check_answers(rig, frame, topic, realtime=None, anytime=None, **settings):
    """Each node that is given a model must answer as the library does."""
    expected = {}
    if realtime:
        result = Segmenter(load_model(realtime), **settings).segment(frame)
        expected["segmentation_node", "segmentation/mask"] = result.mask
    if anytime:
        *_, result = AnytimeSegmenter(load_model(anytime), **settings).refine(frame)
        expected["anytime_node", "anytime/mask"] = result.mask
    for _, output in expected:
        rig.listen(output)
    camera = rig.camera(topic)
    rig.wait(lambda: camera.get_subscription_count() == len(expected))
    for node, _ in expected:
        rig.status(node)
    answers = rig.exchange(camera, image_message(frame), *(output for _, output in expected))
    assert np.array_equal(list(map(pixels, answers)), list(expected.values()))


@pytest.mark.parametrize(
    ("name", "role"), [("segmentation_node", "realtime"), ("anytime_node", "anytime")]
)
def test_an_installed_node_runs_with_the_parameter_file(rig, sourced, drive, name, role):
    node = f"install/rfseg_ros/lib/rfseg_ros/{name}"
    parameters = "install/rfseg_ros/share/rfseg_ros/config/segmentation.yaml"
    rig.run(
        [*sourced, node, "--ros-args", "-r", f"__ns:={rig.namespace}", "--params-file", parameters]
    )
    check_answers(rig, drive.frame(600)[0], "image", **{role: "street"})
    assert "unknown parameter" not in rig.log.read_text()
    assert Path(sourced[-1], "install/rfseg_ros/share/rfseg_ros/launch", LAUNCH[-1]).exists()


@needs_launch
@pytest.mark.parametrize(
    ("arguments", "realtime", "anytime"),
    [
        ([], "own", "own"),
        (["model:=street"], "street", "street"),
        (["anytime_model:=street"], "own", "street"),
        (
            ["model:=street-quadtree", "anytime_model:=street-context"],
            "street-quadtree",
            "street-context",
        ),
        (["realtime:=false"], None, "own"),
        (["anytime:=False"], "own", None),
    ],
)
def test_launch_arguments_reach_the_nodes(
    rig, sourced, model_path, drive, tmp_path, arguments, realtime, anytime
):
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text(
        f"/**:\n  ros__parameters:\n    model: {model_path}\n    smoothing: false"
    )
    common = [f"namespace:={rig.namespace}", "image:=/camera/image_raw", "use_sim_time:=true"]
    rig.run([*sourced, *LAUNCH, *common, f"params_file:={parameters}", *arguments])
    models = [model_path if name == "own" else name for name in (realtime, anytime)]
    check_answers(rig, drive.frame(600)[0], "/camera/image_raw", *models, smoothing=False)
    node = "segmentation_node" if realtime else "anytime_node"
    [sim_time] = rig.call(GetParameters, "get_parameters", node, names=["use_sim_time"]).values
    assert sim_time.bool_value
    assert rig.stop() == 0
    assert rig.log.read_text().count("finished cleanly") == bool(realtime) + bool(anytime)


@pytest.mark.parametrize("first", ["/**", "/{namespace}/segmentation_node"])
def test_a_launch_argument_wins_over_every_section_of_the_file(rig, drive, tmp_path, first):
    """As `ros2 launch` would start the node, which this test can do without it."""
    sections = sorted(["/**", "/{namespace}/segmentation_node"], key=lambda each: each != first)
    values = "{model: lost.npz, min_confidence: 0.1, smoothing: false}"
    (path := tmp_path / "own.yaml").write_text(
        "".join(
            f"{each.format(namespace=rig.namespace[1:])}: {{ros__parameters: {values}}}\n"
            for each in sections
        )
    )
    plan, _ = plan_nodes({"model": "street", "min_confidence": "0.9"}, replay=False)
    *node, ros_args = node_command()
    names = "-r", f"__ns:={rig.namespace}"
    rig.run([*node, *plan.arguments, ros_args, *names, "--params-file", path])
    check_answers(rig, drive.frame(600)[0], "image", "street", min_confidence=0.9, smoothing=False)


def test_a_package_without_its_bundled_models_runs_and_compiles_another(
    rig, model_path, drive, tmp_path
):
    package = Path(__file__).parents[2] / "rfseg_ros"
    shutil.copytree(
        package, tmp_path / "rfseg_ros", ignore=shutil.ignore_patterns("*.npz", "__py*__")
    )
    rfseg = [sys.executable, "-m", "rfseg_ros"]
    assert (
        b"models are: none"
        in subprocess.run([*rfseg, "info"], cwd=tmp_path, capture_output=True).stderr
    )
    subprocess.run([*rfseg, "compile", model_path], cwd=tmp_path, check=True)
    arguments = "-r", f"__ns:={rig.namespace}", "-p", f"model:={model_path}"
    rig.run([*node_command(), *arguments], cwd=tmp_path)
    check_answers(rig, drive.frame(600)[0], "image", model_path)


@needs_launch
def test_any_parameter_is_a_launch_argument_that_wins(rig, sourced, drive, tmp_path):
    (path := tmp_path / "own.yaml").write_text(
        "/**: {ros__parameters: {model: lost.npz}}\n"
        "/**/segmentation_node: {ros__parameters: {model: lost.npz, min_confidence: 0.1}}"
    )
    given = f"namespace:={rig.namespace}", "model:=street", "min_confidence:=0.9", "min_region:=9"
    rig.run([*sourced, *LAUNCH, f"params_file:={path}", *given])
    frame = drive.frame(600)[0]
    check_answers(rig, frame, "image", "street", "street", min_confidence=0.9, min_region=9)


ENCLOSING = """<launch>
  <arg name="mode" default="field"/> <arg name="images" default="5"/>
  <include file="$(find-pkg-share rfseg_ros)/launch/segmentation.launch.py">
    <arg name="{name}" value="camera"/>
  </include>
  <arg name="max_rate" default="its own"/> <log message="max_rate is $(var max_rate)"/>
</launch>"""


@needs_launch
def test_an_enclosing_files_own_arguments_pass_but_not_its_mistakes(rig, sourced, drive, tmp_path):
    (path := tmp_path / "robot.launch.xml").write_text(ENCLOSING.format(name="imgae"))
    command = [*sourced, *LAUNCH[:2], path, "mode:=road", f"namespace:={rig.namespace}"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert run.returncode != 0
    assert "did you mean 'image'" in run.stdout + run.stderr
    path.write_text(ENCLOSING.format(name="image"))
    rig.run(command)
    check_answers(rig, drive.frame(600)[0], "camera", "street", "street")
    assert rig.stop() == 0
    assert "max_rate is its own" in rig.log.read_text()


@needs_launch
def test_the_second_camera_does_not_inherit_the_first_ones_model(rig, sourced, model_path, drive):
    command = [*sourced, *LAUNCH[:-1], "two_cameras.launch.py"]
    run = subprocess.run([*command, "front_modle:=x"], capture_output=True, timeout=TIMEOUT)
    assert b"did you mean 'front_model'" in run.stdout + run.stderr
    rig.run([*command, f"front_model:={model_path}"])
    frame = drive.frame(600)[0]
    for side, model in ("front", model_path), ("rear", "street"):
        rig.listen(topic := f"/{side}/segmentation/mask")
        camera = rig.camera(f"/{side}/image_raw")
        rig.wait(lambda c=camera, t=topic: c.publish(image_message(frame)) or rig.received[t])
        expected = Segmenter(load_model(model)).segment(frame).mask
        assert np.array_equal(pixels(rig.received[topic][0]), expected)


@needs_launch
def test_replay_plays_into_both_nodes_records_them_and_ends(sourced, drive, tmp_path):
    frames = [drive.frame(600 + step / 9)[0] for step in range(5)]
    bag, output = write_bag(tmp_path / "my flight", frames), tmp_path / "out.mcap"
    command = [*sourced, *LAUNCH[:-1], "replay.launch.py", f"input:={bag}", f"record:={output}"]
    subprocess.run([*command, "rate:=0.5", "namespace:=uav"], check=True, timeout=TIMEOUT)
    topics, segmenter = read_bag(output), Segmenter(load_model("street"))
    masks = [mask.data.tobytes() for _, mask in topics["/uav/segmentation/mask"]]
    assert masks == [segmenter.segment(frame).mask.tobytes() for frame in frames]
    assert [len(topics[f"/uav/anytime/{name}"]) for name in ("mask", "label_info")] == [5, 1]
    again = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert again.returncode != 0
    assert "out.mcap exists" in again.stdout + again.stderr


@needs_launch
def test_a_replayed_drive_gives_a_ground_grid(rig, sourced, drive, tmp_path):
    bag = write_bag(
        tmp_path / "drive", [drive.frame(600 + n / 2)[0] for n in range(8)], driving=True
    )
    rig.listen("ground/grid", OccupancyGrid)
    words = (
        "loop:=true",
        "ground:=true",
        "camera_mount:=[0, 0, 1.6, 0, 0, 0]",
        "max_range:=15",
        "realtime:=false",
    )
    rig.run(
        [
            *sourced,
            *LAUNCH[:-1],
            "replay.launch.py",
            f"input:={bag}",
            f"namespace:={rig.namespace}",
            *words,
        ]
    )
    grid = rig.wait(lambda: rig.received["ground/grid"])[0]
    assert (grid.header.frame_id, grid.info.width, 0 in grid.data) == ("odom", 300, True)


@needs_launch
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("model:=lost.npz", "lost.npz"),
        ("anytime_model:=lost.npz", "lost.npz"),
        ("params_file:=lost.yaml", "lost.yaml"),
        ("imgae:=/camera", "did you mean 'image'"),
        ("trees:=3", "trees does not apply to a boosted model"),
        ("stages:=3 realtime:=false", "stages does not apply"),
        ("anytime:=perhaps", "perhaps"),
        ("realtime:=false anytime:=false", "nothing to start"),
    ],
)
def test_launch_fails_with_the_cause(sourced, arguments, cause):
    command = [*sourced, *LAUNCH, *arguments.split()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert run.returncode != 0
    assert cause in run.stdout + run.stderr
    assert "Traceback" not in run.stdout + run.stderr
