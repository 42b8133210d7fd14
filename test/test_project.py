"""What must stay in step: layers, defaults and versions."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rfseg_ros import load_model
from rfseg_ros.labels import names_by_id
from rfseg_ros.setting_types import settings_in
from rfseg_ros.settings import GROUND_PARAMETERS, NODE_GROUPS, NODE_PARAMETERS

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "progress"},
    {"setting_types"},
    {"arrays", "files", "labels", "settings"},
    {"costs", "process"},
    {"kernels", "images"},
    {"grid", "datasets", "recordings"},
    {"forests"},
    {"segmentation", "ground"},
    {"evaluation"},
    {"training"},
    {"ros"},
    {"cli"},
]
ROS = re.compile(r"rclpy|cv_bridge|rcl_interfaces|\w+_msgs|launch\w*")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_run_one_way_and_only_ros_imports_ros():
    heights = {part: height for height, layer in enumerate(LAYERS) for part in layer}
    for path in (ROOT / "rfseg_ros").rglob("[!_]*.py"):
        part = path.relative_to(ROOT / "rfseg_ros").parts[0].removesuffix(".py")
        for package, *inner in imports(path):
            assert part == "ros" or not ROS.fullmatch(package), path
            assert part == "kernels" or package != "numba", path
            if package == "rfseg_ros":
                other = inner[0] if inner else "training"  # the highest that it exports
                assert other == part or heights[other] < heights[part], path


def test_the_parameter_file_holds_the_defaults():
    yaml = pytest.importorskip("yaml")
    parameters = yaml.safe_load((ROOT / "config/segmentation.yaml").read_text())
    assert parameters["/**"]["ros__parameters"] == {
        each.name: each.default for each in NODE_PARAMETERS
    }


@pytest.mark.parametrize(
    ("page", "parameters"),
    [
        ("node", NODE_PARAMETERS),
        ("ground", [*GROUND_PARAMETERS, *settings_in(*NODE_GROUPS["driver_node"])]),
    ],
)
def test_the_reference_lists_each_parameter_as_it_is(page, parameters):
    reference = (ROOT / f"docs/{page}.md").read_text()
    for name, default, _, limits, choices, *_ in parameters:
        allowed = "{} to {}".format(*limits) if limits else ", ".join(choices)
        cells = f"`{name}`", f"`{default}`".lower().replace("``", ""), allowed
        assert reference.count(f"| {' | '.join(cells)} |") == 1


def test_reading_a_dataset_does_not_load_numba():
    program = "import sys, rfseg_ros.datasets.dataset; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_every_link_between_the_pages_leads_somewhere():
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub("[.,']", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, (page, anchor)


def test_the_two_manifests_agree_on_the_version():
    [version] = re.findall(r"<version>(.*)</version>", (ROOT / "package.xml").read_text())
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()


def test_the_nav2_configuration_gives_a_cost_to_every_id_of_street():
    parameters = pytest.importorskip("yaml").safe_load(
        (ROOT / "config/nav2_street.yaml").read_text()
    )
    costmap = parameters["local_costmap"]["local_costmap"]["ros__parameters"]
    camera = costmap["semantic_segmentation_layer"]["camera"]
    kinds = [camera[name] for name in camera["class_types"]]
    costs = {name: kind["base_cost"] for kind in kinds for name in kind["classes"]}
    assert sorted(costs) == sorted(names_by_id(load_model("street").classes).values())
    assert costs["road"] < costs["unlabeled"] < costs["pedestrian"] == 254


def test_the_nav2_configuration_watches_the_ground_node():
    parameters = pytest.importorskip("yaml").safe_load(
        (ROOT / "config/nav2_ground.yaml").read_text()
    )
    costmap = parameters["local_costmap"]["local_costmap"]["ros__parameters"]
    layers = [costmap[name] for name in costmap["plugins"]]
    assert all(each["plugin"].startswith("nav2_costmap_2d::") for each in layers)
    assert layers[0]["map_topic"] == "/ground/grid"
    stale_after = layers[1]["scan"]["expected_update_rate"]
    assert (
        0
        < stale_after + parameters["controller_server"]["ros__parameters"]["costmap_update_timeout"]
        < 1
    )


def test_the_rviz_file_has_the_sections_that_rviz_reads():
    sections = pytest.importorskip("yaml").safe_load(
        (ROOT / "config/segmentation.rviz").read_text()
    )
    assert sections.keys() == {"Panels", "Visualization Manager", "Window Geometry"}
    assert {"Width", "Height"} <= sections["Window Geometry"].keys()


def test_only_the_teachers_network_imports_torch():
    users = {
        path.name
        for path in (ROOT / "rfseg_ros").rglob("*.py")
        for package, *_ in imports(path)
        if package in ("torch", "transformers")
    }
    assert users == {"network.py"}
