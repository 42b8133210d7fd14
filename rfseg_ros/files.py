"""Writing files without ever leaving half of one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rfseg_ros.errors import InputError


def check_output_file(path: Path, suffixes: Sequence[str]) -> None:
    """Refuse now what would otherwise fail after the work is done."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"the output must be a {' or '.join(suffixes)} file, not {path}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")


def user_cache() -> Path:
    """Relative if the user has no home."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(home, "rfseg_ros")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
