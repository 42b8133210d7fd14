import pytest

from rfseg_ros.cli.main import main


@pytest.fixture
def rfseg(capsys, tmp_path, monkeypatch):
    """Runs a command in `tmp_path` and returns its output; its warnings are in `rfseg.warnings`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        printed, run.warnings = capsys.readouterr()
        return printed

    return run
