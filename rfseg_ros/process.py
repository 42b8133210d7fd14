"""What the command line and the nodes do as programs, and the library must not."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from io import BufferedWriter, FileIO, TextIOWrapper
from typing import Any, TextIO

from rfseg_ros.errors import InputError
from rfseg_ros.settings import MAX_FILE_PIXELS

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_INTERRUPTED = 130
_ROS_ADVICE = "source a ROS 2 installation, or install the 'ros-wheels' extra"
_BAGS_ADVICE = "pip install rosbags mcap, or the 'bags' extra"
_TEACHER_ADVICE = 'a teacher needs the extra of that name, so run `pip install ".[teacher]"`'
_ADVICE = {
    "av": "videos need PyAV, so run `pip install av`",
    "cv2": "install your system's python3-opencv, or the 'opencv' extra",
    "cv_bridge": _ROS_ADVICE,
    "matplotlib": "install your system's python3-matplotlib, or the 'plots' extra",
    "mcap": _BAGS_ADVICE,
    "nav_msgs": _ROS_ADVICE,
    "numba": f"install it for {sys.executable}, as the README's section 'On a robot' shows",
    "numpy": "install your system's python3-numpy",
    "onnxruntime": "install the 'rivals' extra",
    "PIL": "install your system's python3-pil, or pip install pillow",
    "rclpy": _ROS_ADVICE,
    "rosbags": _BAGS_ADVICE,
    "torch": _TEACHER_ADVICE,
    "transformers": _TEACHER_ADVICE,
    "tqdm": "install your system's python3-tqdm",
    "yaml": "install your system's python3-yaml, or pip install PyYAML",
    "vision_msgs": "Nav2 needs its label_info, so run rosdep, or install ros-DISTRO-vision-msgs",
}


def run_program(name: str, body: Callable[[], None], most_pixels: int = MAX_FILE_PIXELS) -> int:
    """Run `body`, which must be the first to import NumPy and OpenCV. Returns the exit code."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(most_pixels)
    # OpenCV's own messages would only repeat ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    if sys.stdout and sys.stdout is sys.__stdout__:
        sys.stdout = _outlasting_its_reader(sys.stdout)
    if sys.stderr and sys.stderr is sys.__stderr__:
        sys.stderr = _outlasting_its_reader(sys.stderr)
    _keep_freed_memory()
    for each in ending_signals():  # unwind as on Ctrl-C, which removes drafts and stops children
        signal.signal(each, signal.default_int_handler)
    try:
        with suppress(ModuleNotFoundError):  # not every command needs it
            import_module("cv2").setNumThreads(1)
        body()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (InputError, OSError) as error:
        cause = str(error)
    except ImportError as error:
        if (package := (error.name or "").partition(".")[0]) == __package__:
            raise
        if isinstance(error, ModuleNotFoundError) and package in _ADVICE:
            cause = f"{package} is missing: {_ADVICE[package]}"
        else:  # such as a numba that does not suit the NumPy beside it
            cause = f"a library cannot be imported: {error}"
    else:
        return 0
    print(f"{name}: error: {' '.join(cause.split())}", file=sys.stderr)
    return 1


def ending_signals() -> list[signal.Signals]:
    """Besides SIGINT. Under nohup, a closed terminal is not one."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return [signal.SIGTERM]
    return [signal.SIGTERM, signal.SIGHUP]


class _Pipe(FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outlasting_its_reader(stream: Any) -> TextIO:
    """The same stream, but the work goes on when a reader such as `head` has left."""
    return TextIOWrapper(
        BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False)),
        stream.encoding,
        errors="backslashreplace",  # a class name may not fit the terminal's encoding
        line_buffering=True,
    )


def _keep_freed_memory() -> None:
    """Stop glibc from returning each frame's buffers to the kernel, only to fault them in again.

    On a 960x720 stream that takes the node longer than segmenting does.
    """
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
