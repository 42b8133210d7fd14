"""Text files as people save them."""

from pathlib import Path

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
