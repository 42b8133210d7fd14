import pytest


@pytest.fixture
def rig(tmp_path):
    from live import Rig

    rig = Rig(tmp_path / "node.log")
    yield rig
    rig.close()
