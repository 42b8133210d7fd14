"""Starting and stopping a node."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rfseg_ros.errors import InputError
from rfseg_ros.process import run_program
from rfseg_ros.ros.command_line import read_overrides
from rfseg_ros.ros.signals import Signals
from rfseg_ros.ros.transport import image_transports
from rfseg_ros.settings import MAX_MESSAGE_PIXELS

_TIMEOUT = 4.0  # seconds to finish starting and leave ROS tidily; ros2 launch escalates after five
_AFTER_A_SEGMENTER = "ground_node", "driver_node"


def run_node(name: str, load: Callable[[], Callable[[], Any]]) -> int:
    """Spin a node until a signal, and return the exit code.

    `load` imports the node's module, which must wait for `run_program`, and returns its factory.
    """
    signals = Signals()

    def spin() -> None:
        import rclpy
        from rclpy.exceptions import ParameterException
        from rclpy.executors import SingleThreadedExecutor

        from rfseg_ros.kernels.compiler import before_compiling
        from rfseg_ros.ros.worker import FinishedError

        @cache
        def announce() -> None:
            print("Compiling the kernels for this CPU", file=sys.stderr, flush=True)

        def compiling() -> None:
            announce()
            if signals.received:  # a first start takes longer than a signal may wait
                sys.exit(0)

        create = load()
        signals.timeout = _TIMEOUT
        _start_ros()
        node = None
        try:
            with (
                image_transports(hears_cameras=name not in _AFTER_A_SEGMENTER),
                before_compiling(compiling),
            ):
                node = create()
            executor = SingleThreadedExecutor()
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
    return _run("segmentation_node", "SegmentationNode")


def anytime_node() -> int:
    return _run("anytime_node", "AnytimeNode")


def ground_node() -> int:
    return _run("ground_node", "GroundNode")


def driver_node() -> int:
    return _run("driver_node", "DriverNode")


def replay_node() -> int:
    return _run("replay_node", "ReplayNode")


def _run(name: str, class_name: str) -> int:
    def load() -> Callable[[], Any]:
        from rclpy.parameter import Parameter

        values = read_overrides(name, sys.argv[1:])
        overrides = [Parameter(key, value=value) for key, value in values.items()]
        node_class = getattr(import_module(f"rfseg_ros.ros.{name}"), class_name)
        return partial(node_class, parameter_overrides=overrides)

    return run_node(name, load)


if __name__ == "__main__":  # python -m rfseg_ros.ros.main NODE --ros-args ...
    nodes = segmentation_node, anytime_node, ground_node, driver_node, replay_node
    sys.exit({each.__name__: each for each in nodes}[sys.argv.pop(1)]())
