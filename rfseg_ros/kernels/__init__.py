"""What every compiled kernel is built from: the decorator and explicit vectors."""

import sys
from importlib import import_module


def _import_numba() -> None:
    """Without letting it see `coverage`: it fails beside one older than 7.6.1, as Ubuntu 24.04's.

    Only this package imports numba, so this comes first.
    """
    coverage = sys.modules.get("coverage")
    sys.modules["coverage"] = None  # type: ignore[assignment]
    try:
        import_module("numba")
    finally:
        del sys.modules["coverage"]
        if coverage:
            sys.modules["coverage"] = coverage


_import_numba()
