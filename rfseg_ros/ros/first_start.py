"""Compiling the kernels without keeping the compiler's memory."""

import os
import sys
from collections.abc import Callable
from typing import Any

from numba.core import event

from rfseg_ros.forests.model import Model
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.kernels.cache import writable_folder
from rfseg_ros.segmentation.base import BaseSegmenter
from rfseg_ros.settings import DEFAULT_MODEL

_RESTARTED = "RFSEG_RESTARTED"  # a cache that keeps nothing must not cause a loop


class _CompileWatch(event.Listener):
    compiled = False

    def on_start(self, _: Any) -> None:
        if not self.compiled:
            print("Compiling the kernels for this CPU", file=sys.stderr, flush=True)
        self.compiled = True

    def on_end(self, _: Any) -> None:
        pass


def restart_if_compiled(segmenter: Callable[[Model], BaseSegmenter]) -> None:
    """Fill numba's cache; if that took compiling, start again in place, some 60 MB lighter.

    Call it before ROS starts. All boosted models share the same kernels; the others add a few.
    """
    watch = _CompileWatch()
    with event.install_listener("numba:compile", watch):
        segmenter(load_model(DEFAULT_MODEL)).warm_up()
    if watch.compiled and writable_folder() and _RESTARTED not in os.environ:
        os.environ[_RESTARTED] = "1"
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
