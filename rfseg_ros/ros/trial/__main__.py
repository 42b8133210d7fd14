"""One process of a trial: `python -m rfseg_ros.ros.trial MODULE FACTORY ARGUMENT...`."""

import sys
from importlib import import_module

from rfseg_ros.ros.main import run_node

module, factory, *arguments = sys.argv[1:]
sys.exit(
    run_node(module, lambda: getattr(import_module(f"{__package__}.{module}"), factory)(*arguments))
)
