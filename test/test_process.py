import os
import subprocess
import sys

import pytest


def run(body, preamble=""):
    program = f"""{preamble}
from rfseg_ros.process import run_program
def body():
    {body}
raise SystemExit(run_program("tool", body))
"""
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_opencv_and_blas_start_no_threads_in_a_program():
    work = "cv2.blur(numpy.zeros((2000, 2000)), (9, 9)); numpy.ones((500, 500)) @ numpy.eye(500)"
    colour = "cv2.cvtColor(numpy.zeros((2000, 2000, 3), 'u1'), cv2.COLOR_RGB2BGR)"
    count = "print(len(os.listdir('/proc/self/task')))"
    assert run(f"import cv2, numpy, os; {work}; {colour}; {count}").stdout == "1\n"


def test_a_missing_extra_is_named():
    answer = run("import cv2", preamble="import sys; sys.modules['cv2'] = None")
    assert answer.returncode == 1
    [line] = answer.stderr.splitlines()
    assert line.startswith("tool: error: cv2 is missing")
    assert "'opencv' extra" in line


def test_a_missing_numba_is_named_with_the_interpreter_that_lacks_it():
    answer = run("from rfseg_ros import Segmenter", "import sys; sys.modules['numba'] = None")
    [line] = answer.stderr.splitlines()
    assert line.startswith(f"tool: error: numba is missing: install it for {sys.executable}")


@pytest.mark.parametrize("preamble", ["", "import coverage"])
def test_numba_loads_beside_an_old_coverage(tmp_path, monkeypatch, preamble):
    (tmp_path / "coverage.py").write_text("types, __version__ = None, '7.4.4'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    body = "from rfseg_ros import Segmenter; import coverage; print(coverage.__version__)"
    assert run(body, preamble).stdout == "7.4.4\n"


@pytest.mark.parametrize(("handler", "left"), [("SIG_DFL", []), ("SIG_IGN", ["out.png"])])
def test_a_hang_up_leaves_no_draft_and_under_nohup_ends_nothing(tmp_path, handler, left):
    preamble = f"""import pathlib, signal
from rfseg_ros.files import replacing
signal.signal(signal.SIGHUP, signal.{handler})"""
    target = f"pathlib.Path({str(tmp_path)!r}, 'out.png')"
    work = "draft.touch(); signal.raise_signal(signal.SIGHUP)"
    assert not run(f"with replacing({target}) as draft: {work}", preamble).stderr
    assert [path.name for path in tmp_path.iterdir()] == left
