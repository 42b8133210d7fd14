import pytest

from rfseg_ros.ros.harness.isolation import unused_domain


@pytest.fixture(autouse=True)
def fresh_domain(monkeypatch):
    """An earlier test may have killed a process, which can leave its domain deaf."""
    monkeypatch.setenv("ROS_DOMAIN_ID", unused_domain())


@pytest.fixture
def rig(tmp_path):
    from live import Rig

    rig = Rig(tmp_path / "node.log")
    yield rig
    rig.close()
