"""Text files as people save them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rfseg_ros.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_text_lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines of a text file, without blank ones and comments."""
    lines = map(str.strip, read_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line and line[0] != "#"]


def read_yaml(path: Path) -> dict[str, Any]:
    """All values stay text, so that a class may be called `no` or `1`."""
    import yaml  # which only YOLO datasets need

    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except (RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    return content if isinstance(content, dict) else {}


@contextmanager
def expecting(path: Path, form: str) -> Iterator[None]:
    """Turns what goes wrong with a JSON file's content into "`path` is not `form`"."""
    try:
        yield
    except InputError:
        raise
    except (
        AttributeError,
        LookupError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not {form}: {cause}") from None
