"""Starting and stopping a node."""

import gc
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import rfseg_ros
from rfseg_ros.errors import InputError
from rfseg_ros.program import run_program


def run_node(
    name: str, create: Callable[[], Any], prepare: Callable[[], None] = lambda: None
) -> int:
    """Spin the node that `create` imports and builds, until a signal. Returns the exit code."""

    def spin() -> None:
        import rclpy
        from rclpy.exceptions import ParameterException
        from rclpy.executors import ExternalShutdownException

        prepare()
        try:
            rclpy.init()
        except RuntimeError as error:
            raise InputError(f"cannot start ROS with these arguments: {error}") from error
        node = None
        try:
            node = create()
            gc.freeze()  # a full collection over numba's objects would hold up a frame
            rclpy.spin(node)
        except (ExternalShutdownException, KeyboardInterrupt):
            pass
        except ParameterException as error:  # one of rclpy's own, such as use_sim_time
            raise InputError(str(error)) from error
        except Exception:
            if rclpy.ok():  # otherwise a signal has closed ROS under a call in progress
                raise
        finally:
            for number in signal.SIGINT, signal.SIGTERM:  # Ctrl-C comes again from ros2 launch
                signal.signal(number, signal.SIG_IGN)
            if node:
                node.destroy_node()
            rclpy.try_shutdown()

    return run_program(name, spin, interrupted=0)


def segmentation_node() -> int:
    return _run_segmenting("segmentation_node", "SegmentationNode", "Segmenter")


def anytime_node() -> int:
    return _run_segmenting("anytime_node", "AnytimeNode", "AnytimeSegmenter")


def _run_segmenting(name: str, node_class: str, segmenter_class: str) -> int:
    """Classes come by name, since `run_program` must be the first to import NumPy."""

    def prepare() -> None:
        from rfseg_ros.ros.first_start import restart_if_compiled

        restart_if_compiled(getattr(rfseg_ros, segmenter_class))

    def create() -> Any:
        return getattr(import_module(f"rfseg_ros.ros.{name}"), node_class)()

    return run_node(name, create, prepare)


if __name__ == "__main__":  # python -m rfseg_ros.ros.main NODE --ros-args ...
    sys.exit({"segmentation_node": segmentation_node, "anytime_node": anytime_node}[sys.argv[1]]())
