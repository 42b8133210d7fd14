import os
import signal
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Before numba loads, and inherited by every process that a test starts.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache")

import numpy as np
import pytest
from networks import ColourNetwork

from rfseg_ros import load_model, save_model
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.datasets.synthetic_street import SyntheticStreet
from rfseg_ros.ros.harness.isolation import isolated_environment
from rfseg_ros.settings import TrainingSettings
from rfseg_ros.training.examples import load_examples
from rfseg_ros.training.fitting import fit
from rfseg_ros.training.teacher import feature_cache

os.environ.pop("ROS_DOMAIN_ID", None)  # so that each worker takes one of its own
os.environ.update(isolated_environment())
# A runner may ignore these, as for a background job, and the tests' processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder with camvid, camseq and labelmefacade, which may not be redistributed."""
    folder = Path(os.environ.get("RFSEG_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("RFSEG_DATA does not name a folder of the real datasets")
    return folder


@pytest.fixture(scope="session")
def drive():
    return SyntheticStreet(192, 144)


@pytest.fixture(scope="session")
def dataset(drive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    drive.save(folder, range(0, 400, 20))
    return folder


@pytest.fixture(scope="session")
def model_path(dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "rendered.npz"
    settings = TrainingSettings(stages=4, trees=16)
    save_model(fit(load_examples(open_dataset(dataset)), settings), path)
    return path


@pytest.fixture(scope="session")
def model(model_path):
    return load_model(model_path)


@pytest.fixture
def user_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/rfseg_ros"


@pytest.fixture
def teacher_network(user_cache, monkeypatch):
    """Stands in for whichever network is asked for."""
    network = ColourNetwork()
    monkeypatch.setattr(feature_cache, "PretrainedNetwork", lambda _: network)
    return network
