"""One process of the harness: `python -m rfseg_ros.ros.harness MODULE FACTORY ARGUMENT...`."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from rfseg_ros.ros.main import run_node

module, factory, *arguments = sys.argv[1:]


def load() -> Callable[[], Any]:
    return partial(getattr(import_module(f"{__package__}.{module}"), factory), *arguments)


sys.exit(run_node(module, load))
