"""Each script in bench/ runs once, on a few rendered frames. Its times mean nothing here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from blind_frames import blind_frames, partly_blind_frames

from rfseg_ros import evaluate, load_model, save_model, train
from rfseg_ros.datasets.synthetic_fields import CLASSES as FIELD_CLASSES
from rfseg_ros.datasets.synthetic_fields import countryside
from rfseg_ros.datasets.synthetic_street import CLASSES, SyntheticStreet
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.ros.harness.isolation import LOOPBACK_ONLY

ROOT = Path(__file__).parents[1]
NUMBER = r"\d+\.\d+"
ACCURACY = f"{NUMBER} / {NUMBER} / {NUMBER}"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Stand-ins for the real datasets, with CamVid's class ids."""
    folder, classes = tmp_path_factory.mktemp("data"), load_model("street").classes
    names, drive = [each.name for each in classes], SyntheticStreet(128, 96)
    ids = np.uint8([names.index(each.name) for each in CLASSES])
    for name, distances in {
        "camvid/train": [0, 40, 80],
        "camvid/test": [600],
        "camseq": [700, 700.2],
        "labelmefacade/train": [120],
        "labelmefacade/test": [800],
    }.items():
        examples = [(image, ids[labels]) for image, labels in map(drive.frame, distances)]
        write_dataset(folder / name, classes, examples)
    return folder


def run(name, *arguments, setup="", environment=os.environ, **constants):
    """What a script prints with these constants, and after the statement `setup`."""
    program = f"import {name} as script\nvars(script).update({constants})\n{setup}\nscript.main()"
    paths = os.pathsep.join([str(ROOT / "bench"), str(ROOT), os.environ.get("PYTHONPATH", "")])
    process = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        env={**environment, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=900,  # the first run compiles
    )
    assert process.returncode == 0, process.stderr
    assert "Traceback" not in process.stderr
    return process.stdout


def tables(text):
    """The rows of each Markdown table, from the first cell to the others."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
        found.append({first: others for first, *others in rows[1:] if first != "---"})
    return found


def all_match(pattern, cells):
    return all(re.fullmatch(pattern, cell) for cell in cells)


def accuracy_of(model, dataset):
    scores = evaluate(load_model(model), dataset)
    return "{global:.1f} / {class_average:.1f} / {miou:.1f}".format_map(scores)


def test_every_script_has_a_test():
    for script in (ROOT / "bench").glob("*.py"):
        assert any(name.startswith(f"test_{script.stem}_") for name in globals()), script


def test_bags_times_each_output(data):
    pytest.importorskip("rosbags")
    printed = run("bags", data / "camseq/images", BAGS=[("JPEG", 3)])
    line = rf"3 JPEG frames to (\S+): \d+ a second, {NUMBER} of copying's, [1-9]\d* MB"
    assert re.findall(line, printed) == ["masks", "overlay.mp4", "masks.mcap"]


def test_blindness_counts_alarms_and_faults(drive, tmp_path):
    frame, _ = drive.frame(600)
    cv2.imwrite(str(tmp_path / "0.png"), frame)
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros_like(frame))
    printed = run("blindness", tmp_path, FAULTY_FRAMES=1, PASSES=1)
    assert re.search(rf"{re.escape(str(tmp_path))} +2 +1 +50.000\n", printed)
    found = dict(re.findall(r"^(.+?) +([01]) +1$", printed, re.MULTILINE))
    assert list(found) == [*blind_frames(frame), *partly_blind_frames(frame)]
    assert found["lens cap"] == found["white"] == "1"
    assert re.search(f"The check takes {NUMBER} ms of {NUMBER}", printed)


def breadth(data, folder, models, *interfaces):
    printed = run(
        "breadth",
        *(data / "camvid", folder, *interfaces),
        SIZES=[(160, 120)],
        USUAL_SIZE=(160, 120),
        MODELS=models,
        USUAL_MODEL=models[0],
        TRAINING_IMAGES=1,
        TRAINING_OPTIONS=["--no-holdout", "--trees=1", "--stages=2"],
        SCENES=1,
        FRAMES_A_SCENE=3,
        NODE_FRAMES=5,
    )
    _, *found = tables(printed)  # the first has the trainings' times
    return found


def test_breadth_times_the_library_and_the_commands(data, tmp_path):
    models = [("boosted", 11), ("context", 2)]
    library, commands = breadth(data, tmp_path, models, "library", "commands")
    assert list(library) == ["boosted, real time", "boosted, last map", "context, last map"]
    assert all_match(NUMBER, [ms for _, ms in library.values()])
    assert list(commands) == ["boosted, 11 classes", "context, 2 classes"]
    for size, *times in commands.values():
        assert (size, len(times)) == ("160x120", 4)
        assert all_match(NUMBER, times)


def test_breadth_times_the_nodes_that_suit_the_model(data, tmp_path):
    pytest.importorskip("rclpy")
    [nodes] = breadth(data, tmp_path, [("context", 40)], "nodes")
    _, echo, realtime, anytime = nodes["context, 40 classes"]
    assert realtime == ""
    assert all_match(rf"{NUMBER}( \([1-4] of 5\))?", [echo, anytime])


def test_courses_drives_each_seed():
    pytest.importorskip("rclpy")
    setup = (
        "from rfseg_ros.ros.harness import closed_loop\n"
        "closed_loop.TRAINING_SEEDS, closed_loop.TREES = closed_loop.TRAINING_SEEDS[:8], 6"
    )
    printed = run("courses", 2, 100, setup=setup, LENGTH=1.0)
    [courses] = tables(printed)
    assert {seed: row[0] for seed, row in courses.items()} == {"100": "finished", "101": "finished"}
    assert re.search(f"2 of 2 finished, 0 collided; least clearance {NUMBER} m", printed)


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    """A dataset of one scene, and a quick model of others."""
    folder = tmp_path_factory.mktemp("fields")
    write_dataset(folder / "train", FIELD_CLASSES, [countryside(n, 400) for n in range(4)], ".png")
    write_dataset(folder / "test", FIELD_CLASSES, [countryside(9, 960)], ".png")
    trained = train(folder, view="overhead", scale=1, stages=1, trees=8, holdout=False)
    save_model(trained.model, folder / "model.npz")
    return folder, folder / "model.npz"


def test_overhead_scores_each_angle_and_times_each_size(fields):
    angles, sizes = tables(run("overhead", *fields, SIZES=[(1000, 64)], TIMED_PIXELS=0))
    expected = evaluate(load_model(fields[1]), fields[0])["miou"]
    assert angles["0"][0] == f"{expected:.1f}"
    assert all(abs(float(angles[each][0]) - expected) < 10 for each in ("30", "90", "180"))
    assert all_match(NUMBER, sizes["1000x64"][1:3])


def test_flights_judges_the_announced_circles(fields):
    pytest.importorskip("rclpy")
    [tiles] = tables(run("flights", *fields, ACROSS=1, FLIGHTS=2, FRAMES=2))
    found, _, whole, inner, wrong = tiles["1"]
    assert (found, wrong) == ("4 of 4", "0")
    assert min(float(whole), float(inner)) > 95


def test_teacher_compares_each_choice_of_labels(data, user_cache):
    setup = (
        f"import sys; sys.path.append({str(ROOT / 'test')!r}); from networks import ColourNetwork\n"
        "from rfseg_ros.training.teacher import feature_cache\n"
        "feature_cache.PretrainedNetwork = ColourNetwork"
    )
    constants = {"LABELLED": {"camvid": 3}, "SETTINGS": {"stages": 1, "trees": 1}}
    printed = run("teacher", data, setup=setup, **constants)
    found = re.findall(rf"camvid, (\w+): {NUMBER} alone, {NUMBER} with (\d) frames", printed)
    assert found == [("five", "2"), ("scribbles", "2"), ("twenty", "0")]


def test_familiarity_counts_frames_and_confident_pixels(data):
    printed = run("familiarity", data / "camvid/train", data / "camseq/images")
    before, after = map(float, re.findall(f"({NUMBER})% of the road that it found", printed))
    assert after < before
    assert "2 of 2 frames are unfamiliar" in printed


def test_few_labels_trains_on_each_kind_of_labels(data):
    printed = run(
        "few_labels",
        data / "camvid",
        IMAGES=3,
        TRAINING_FIELDS=1,
        UNSEEN_FIELDS=1,
        FIELD_SHAPE=(48, 64),
        TRAINING_OPTIONS=["--no-holdout", "--trees=1", "--stages=1"],
    )
    scores = f"{ACCURACY}, calibration error {NUMBER}"
    entry = rf"(.+): (\d) images at .*, ({NUMBER})% labelled.*\n"
    found = re.findall(f"{entry}  real time {scores}\n  last stage {scores}", printed)
    images = {title: int(count) for title, count, _ in found}
    assert images == {"whole": 3, "scribbles": 3, "thin scribbles": 3, "five": 1, "fields": 1}
    for title, _, percent in found:
        assert 0 < float(percent) <= 2 if "scribbles" in title else float(percent) == 100


def test_papers_rewrites_the_tables_and_nothing_else(data, tmp_path):
    pytest.importorskip("matplotlib")
    page = Path(shutil.copy(ROOT / "docs/papers.md", tmp_path))
    setup = (
        f"script.DOCS = script.Path({str(tmp_path)!r})\n"
        "for _, settings in script.TRAININGS.values(): settings['trees'] = 1"
    )
    before = page.read_text(encoding="utf-8")
    printed = run("papers", data, tmp_path / "models", setup=setup)
    assert printed.count("Wrote") == len(list(tmp_path.glob("models/*.npz"))) == 7
    after = page.read_text(encoding="utf-8")
    assert re.sub(r"(?m)^\|.*\n", "", after) == re.sub(r"(?m)^\|.*\n", "", before)
    one_tree, ten_trees, facades, streets = (
        tables(after.partition(f"<!-- {key} -->")[2])[0]
        for key in ("trees-1", "trees-10", "facades", "streets")
    )
    assert [len(each) for each in (one_tree, ten_trees, facades, streets)] == [11, 11, 3, 3]
    for _, sequence, ms in *one_tree.values(), *ten_trees.values():
        assert re.fullmatch(f"{ACCURACY} {NUMBER}", f"{sequence} {ms}")
    assert ten_trees["… and smoothing"][0] == accuracy_of("street-quadtree", data / "camvid")
    assert streets["`street-context`"][0] == accuracy_of("street-context", data / "camvid")
    for name in "quadtree", "context":
        assert cv2.imread(str(tmp_path / f"{name}-curves.png")) is not None


def rivals(data, picture, *networks):
    pytest.importorskip("matplotlib")
    arguments = data / "camvid", data / "camseq/images", picture, *networks
    return tables(run("rivals", *arguments, PASSES=1, CELLS_AN_IMAGE=50))


def test_propagation_tries_each_variant_and_hard_case(data, fields, tmp_path):
    for name in "camvid", "camseq":
        (tmp_path / name).symlink_to(data / name)
    shutil.copytree(data / "camseq/images", tmp_path / "kitti_drive/images")
    (tmp_path / "dubai").symlink_to(fields[0])
    setup = "script.load_network = lambda _: lambda frame: frame[..., 0] % 11"
    constants = {"PASSES": 1, "LEAD_IN": 1, "LEAST_AREA": 1, "TURNS": (3,), "TURNING_FRAMES": 2}
    variants, cases = tables(run("propagation", tmp_path, "-", fields[1], setup=setup, **constants))
    assert list(variants)[:4] == ["network", "default", "fast", "accurate"]
    assert variants["network"][-2:] == ["1.00", "1.00"]
    assert float(variants["default"][0]) > float(variants["network"][0])
    assert len(cases) == 6
    assert all(all_match(NUMBER, row) for row in cases.values())


def test_rivals_scores_and_times_the_forests(data, tmp_path):
    points, paced = rivals(data, tmp_path / "frontier.png")
    default = "real time, stages 2"
    assert points[default][0] == accuracy_of("street", data / "camvid")
    assert points["street-quadtree"][0] == accuracy_of("street-quadtree", data / "camvid")
    assert "anytime, stage 5" in points
    assert list(paced) == [default]
    assert points[default][-1] == paced[default][-1] == "1.00"  # it is the unit
    assert cv2.imread(str(tmp_path / "frontier.png")) is not None


def test_rivals_takes_an_openvino_network_as_the_unit_of_time(data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)
    openvino = pytest.importorskip("openvino")
    ops = openvino.opset13
    frame = ops.parameter([1, 24, 32, 3], np.uint8)
    all_sky = ops.multiply(ops.reduce_max(frame, [3]), np.uint8(0))
    openvino.save_model(openvino.Model([all_sky], [frame]), tmp_path / "sky.xml")
    points, paced = rivals(data, tmp_path / "frontier.png", tmp_path / "sky.xml")
    labels = cv2.imread(str(data / "camvid/test/labels/0000.png"), cv2.IMREAD_UNCHANGED)
    assert points["sky"][0].startswith(f"{100 * (labels == 0).mean():.1f} /")
    assert list(paced) == ["real time, stages 2", "sky"]
    assert points["sky"][-1] == paced["sky"][-1] == "1.00"


def test_soak_overloads_restarts_and_stops_both_nodes():
    """Its verdict depends on the machine's speed, so only the report is checked."""
    pytest.importorskip("rclpy")
    printed = run("soak", 0.01, 1, SECONDS_A_LOAD=0.3, CAMERA_LIFE=0.3, PYTHON_START=2.5)
    nodes = ["segmentation_node", "anytime_node"]
    assert re.findall(rf"(\w+): processing {NUMBER} ms.* p99 {NUMBER}", printed) == nodes
    assert re.findall(r"(\w+): \d+ answers to [1-9]\d* frames from 2 cameras", printed) == [
        *nodes,
        "ground_node",
    ]
    assert printed.endswith("1 starts and stops, all clean\n")


def test_transport_counts_answers_under_each_policy():
    pytest.importorskip("rclpy")
    from live import unconfigured

    probe = [*LOOPBACK_ONLY, "true"]
    if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("network namespaces need root or user namespaces, and iproute2")
    printed = run("transport", 8, "64x48", environment=unconfigured(), SETTLE=0.5, DRAIN=0.3)
    rows = re.findall(rf"64x48 \| (\w+) \| (\w+) \| (\d+) \| (\d+) \| {NUMBER}", printed)
    policies = "BEST_EFFORT", "RELIABLE"
    assert [row[:2] for row in rows] == [(one, other) for one in policies for other in policies]
    answers = np.array([row[2:] for row in rows], int)
    assert answers.sum(axis=0).all()


def test_ground_finds_true_masks_where_the_calibration_puts_them(tmp_path):
    drive, pairs = SyntheticStreet(320, 240), []
    matrix = "256 0 159.5 0 0 256 119.5 0 0 0 1 0"
    for image, labels in map(drive.frame, [534.07, 640.88]):
        pairs.append((image, np.uint8(labels == 1)))
    write_dataset(tmp_path, CLASSES[:2], pairs)
    (tmp_path / "calib").mkdir()
    for name in "0000.txt", "0001.txt":
        lines = (
            f"P2: {matrix}",
            "R0_rect: 1 0 0 0 1 0 0 0 1",
            "Tr_cam_to_road: 1 0 0 0 0 1 0 -1.6 0 0 1 0",
        )
        (tmp_path / "calib" / name).write_text("\n".join(lines))
    (tmp_path / "calib.txt").write_text(f"{matrix}\n" * 2)
    (tmp_path / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * 2)
    printed = run("ground", tmp_path, tmp_path, tmp_path / "map.png", TIMED_FRAMES=1, RANGE=12.0)
    assert float(re.search(f"true masks: ({NUMBER})", printed)[1]) > 95
    assert len(re.findall(f"cells a side: {NUMBER} ms", printed)) == 9
    assert cv2.imread(str(tmp_path / "map.png")).shape == (720, 1440, 3)
