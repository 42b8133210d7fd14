import subprocess
import sys


def run(body, preamble=""):
    program = f"""{preamble}
from rfseg_ros.program import run_program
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
