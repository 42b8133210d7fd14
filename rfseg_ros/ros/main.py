"""Starting and stopping a node."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import rfseg_ros
from rfseg_ros.errors import InputError
from rfseg_ros.program import run_program
from rfseg_ros.ros.signals import Signals
from rfseg_ros.settings import MAX_MESSAGE_PIXELS

_PATIENCE = 4.0  # seconds to finish starting and leave ROS tidily; ros2 launch escalates after five


def run_node(
    name: str, create: Callable[[], Any], prepare: Callable[[], None] = lambda: None
) -> int:
    """Spin the node that `create` imports and builds, until a signal. Returns the exit code."""
    signals = Signals()

    def spin() -> None:
        import rclpy
        from rclpy.exceptions import ParameterException
        from rclpy.executors import SingleThreadedExecutor

        from rfseg_ros.ros.worker import FinishedError

        prepare()
        signals.patience = _PATIENCE
        _start_ros()
        node = None
        try:
            node, executor = create(), SingleThreadedExecutor()
            executor.add_node(node)
            signals.wake = node.create_guard_condition(lambda: None).trigger
            gc.freeze()  # a full collection over numba's objects would hold up a frame
            with suppress(FinishedError):
                while not signals.received:
                    executor.spin_once()
        except ParameterException as error:  # one of rclpy's own, such as use_sim_time
            raise InputError(str(error)) from error
        finally:
            if node:
                node.destroy_node()
            rclpy.try_shutdown()

    return run_program(name, spin, MAX_MESSAGE_PIXELS)


def _start_ros() -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    arguments = (
        sys.argv if _can_write_logs() else [*sys.argv, "--ros-args", "--disable-external-lib-logs"]
    )
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"cannot start ROS with these arguments: {error}") from error


def _can_write_logs() -> bool:
    """Without a folder for its log file, ROS would refuse to start."""
    given = os.environ.get("ROS_LOG_DIR") or f"{os.environ.get('ROS_HOME') or '~/.ros'}/log"
    try:
        (folder := Path(given).expanduser()).mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return os.access(folder, os.W_OK)


def segmentation_node() -> int:
    return _run("segmentation_node", "SegmentationNode", "Segmenter")


def anytime_node() -> int:
    return _run("anytime_node", "AnytimeNode", "AnytimeSegmenter")


def replay_node() -> int:
    return _run("replay_node", "ReplayNode")


def _run(name: str, node_class: str, segmenter_class: str = "") -> int:
    """Classes come by name, since `run_program` must be the first to import NumPy."""

    def prepare() -> None:
        import_module(f"rfseg_ros.ros.{name}")
        if segmenter_class:
            from rfseg_ros.ros.first_start import restart_if_compiled

            restart_if_compiled(getattr(rfseg_ros, segmenter_class))

    def create() -> Any:
        return getattr(import_module(f"rfseg_ros.ros.{name}"), node_class)()

    return run_node(name, create, prepare)


if __name__ == "__main__":  # python -m rfseg_ros.ros.main NODE --ros-args ...
    nodes = segmentation_node, anytime_node, replay_node
    sys.exit({each.__name__: each for each in nodes}[sys.argv[1]]())
