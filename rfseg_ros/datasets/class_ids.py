"""Keeping the classes' ids from one model of a dataset to the next."""

import json
import stat
from collections.abc import Sequence
from pathlib import Path

from rfseg_ros.errors import warn
from rfseg_ros.files import replacing

FILE_NAME = ".rfseg_class_ids.json"


def keep_ids(names: Sequence[str], earlier: Sequence[str]) -> list[str]:
    """Each name goes to its earlier place, if that exists, and the others fill the gaps in turn."""
    present = set(names)
    kept = {id_: name for id_, name in enumerate(earlier[: len(names)]) if name in present}
    others = (name for name in names if name not in kept.values())
    return [kept[id_] if id_ in kept else next(others) for id_ in range(len(names))]


def read_ids(path: Path) -> list[str] | None:
    """The names in order of id. None if the file holds something else, and so is not ours."""
    try:
        names = json.loads(path.read_bytes())["class_ids"]
    except FileNotFoundError:
        return []
    except (KeyError, OSError, TypeError, ValueError):
        return None
    is_valid = isinstance(names, list) and all(isinstance(each, str) for each in names)
    return names if is_valid else None


def write_ids(path: Path, names: list[str]) -> bool:
    """Whether they were news, and could be written."""
    if (saved := read_ids(path)) is None:
        warn(f"{path} holds no class ids, and was left as it is")
    elif saved != names and path.parent.stat().st_mode & stat.S_IWUSR:  # which root would not heed
        try:
            with replacing(path) as draft:
                draft.write_text(json.dumps({"class_ids": names}, indent=2), encoding="utf-8")
            return True
        except OSError as error:
            warn(f"cannot note the class ids in {path}: {error.strerror}")
    return False
