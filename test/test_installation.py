"""The package as pip installs it, run away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import LITTER

from rfseg_ros import Segmenter, load_model

PIP = sys.executable, "-m", "pip", "--quiet"
OFFLINE = "--no-deps", "--no-build-isolation", "--no-index"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_package_labels_an_image_with_its_bundled_model(route, dataset, tmp_path):
    def run(*command, **options):
        subprocess.run(command, **{"check": True, "cwd": tmp_path} | options)

    if int(pytest.importorskip("setuptools").__version__.partition(".")[0]) < 71:
        pytest.skip("building without pip's isolation needs setuptools 71")
    source = shutil.copytree(Path(__file__).parents[1], tmp_path / "source", ignore=LITTER)
    if route == "wheel":
        run(*PIP, "wheel", *OFFLINE, source)
        [package] = tmp_path.glob("*.whl")
    else:
        author = "-c", "user.name=test", "-c", "user.email=test@example.org"
        for command in ["init"], ["add", "."], [*author, "commit", "-m", "All"]:
            run("git", *command, cwd=source, stdout=subprocess.DEVNULL)
        package = f"git+{source.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--target", "site", package)
    shutil.rmtree(source)
    image, environment = dataset / "images/0003.jpg", os.environ | {"PYTHONPATH": "site"}
    about = subprocess.check_output(["site/bin/rfseg", "info"], cwd=tmp_path, env=environment)
    assert b"site/rfseg_ros/models/street.npz" in about
    run("site/bin/rfseg", "segment", image, "-o", "mask.png", env=environment)
    expected = Segmenter(load_model("street")).segment(cv2.imread(str(image))).mask
    assert np.array_equal(cv2.imread(str(tmp_path / "mask.png"), cv2.IMREAD_UNCHANGED), expected)
