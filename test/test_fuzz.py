import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("target", "rounds"), [("models", 400), ("frames", 3000)])
def test_damaged_input_works_or_is_refused(target, rounds):
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), target, str(rounds)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    outcomes = json.loads(run.stdout)
    assert min(outcomes["worked"], outcomes["refused"]) > rounds / 10
