"""The model file: one .npz of plain arrays and a JSON header. docs/model-format.md describes it."""

import json
import os
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing
from rfseg_ros.forests.boosted import Stage
from rfseg_ros.forests.deep import DeepForest
from rfseg_ros.forests.low_texture import LowTexture
from rfseg_ros.forests.model import LabelClass, Model
from rfseg_ros.forests.working_image import Grid

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES, MAX_HEADER_BYTES = 256 * 2**20, 2**20
_COMPRESSIONS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
_KINDS: dict[str, Any] = {"boosted": Stage, "quadtree": DeepForest, "context": DeepForest}
_BUNDLED = Path(__file__).parents[1] / "models"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the model. If that fails, a file already at `path` stays as it was."""
    entries: list[dict[str, Any]] = []
    arrays = {
        "low_texture_frames": model.low_texture.frames,
        "low_texture_colours": model.low_texture.colours,
    }
    for index, part in enumerate(model.stages or [model.forest]):
        entries.append({"method": model.method})
        for field in fields(_KINDS[model.method]):
            if isinstance(value := getattr(part, field.name), np.ndarray):
                arrays[f"stage{index}_{field.name}"] = value
            else:
                entries[-1][field.name] = value
    header = {
        "version": FORMAT_VERSION,
        "classes": [each._asdict() for each in model.classes],
        "grid": model.grid._asdict(),
        "stages": entries,
        "notes": model.notes,
        "in_colour": model.in_colour,
    }
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    if text.size > MAX_HEADER_BYTES or sum(a.nbytes for a in arrays.values()) > MAX_UNPACKED_BYTES:
        raise InputError("the model is too large for its file; use fewer trees or shorter notes")
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=text, calibration=model.calibration, **arrays)


def load_model(name: str | os.PathLike[str]) -> Model:
    """Open a bundled model by its name, or a model file by its path."""
    path = find_model(name)
    try:
        return _read(path)
    except InputError as error:
        raise InputError(f"cannot use the model {path}: {error}") from error
    except Exception as error:  # zipfile, zlib, NumPy and json each raise several kinds
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is damaged or not a model ({cause})") from error


def describe_use(name: str, model: Model) -> str:
    """A line for a program's user, with the model's terms."""
    return f"Using the model {name}. {model.printable_notes}".strip()


def bundled_models() -> dict[str, Path]:
    """By name. A user may have removed some, for their terms."""
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.npz"))}


def find_model(name: str | os.PathLike[str]) -> Path:
    bundled = bundled_models()
    path = bundled.get(os.fspath(name), Path(name).expanduser())
    if not path.is_file():
        names = ", ".join(bundled) or "none"
        raise InputError(f"no model file '{name}'; the bundled models are: {names}")
    return path


def _read(path: Path) -> Model:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        # The other methods unpack without bound, whatever size they declare.
        if {entry.compress_type for entry in archive.infolist()} - _COMPRESSIONS:
            raise InputError("it is compressed with another method than deflate")
    with np.load(path, allow_pickle=False) as arrays:
        if (text := arrays["header"]).nbytes > MAX_HEADER_BYTES:
            raise InputError(f"its header has more than {MAX_HEADER_BYTES >> 20} MB")
        header = json.loads(text.tobytes())
        if header["version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"it has format version {header['version']!r}, and this release reads"
                f" versions 1 to {FORMAT_VERSION}; upgrade rfseg_ros"
            )
        parts = [_read_part(arrays, index, entry) for index, entry in enumerate(header["stages"])]
        calibration = np.ascontiguousarray(arrays["calibration"])
        low_texture = LowTexture()
        if header["version"] >= 2:
            low_texture = LowTexture(
                frames=np.ascontiguousarray(arrays["low_texture_frames"]),
                colours=np.ascontiguousarray(arrays["low_texture_colours"]),
            )
    deep = [part for part in parts if isinstance(part, DeepForest)]
    if deep and len(parts) > 1:
        raise InputError("a deep forest must be a model's only stage")
    classes = tuple(LabelClass(each["name"], tuple(each["colour"])) for each in header["classes"])
    return Model(
        classes,
        Grid(**header["grid"]),
        deep[0] if deep else tuple(parts),
        header["notes"],
        calibration,
        header["in_colour"],
        low_texture,
    )


def _read_part(arrays: Any, index: int, entry: dict[str, Any]) -> Any:
    if entry["method"] not in _KINDS:
        raise InputError(f"it uses the unknown method {entry['method']!r}")
    kind = _KINDS[entry["method"]]
    return kind(
        *(
            entry[field.name]
            if field.type in (str, int, bool)
            else np.ascontiguousarray(arrays[f"stage{index}_{field.name}"])
            for field in fields(kind)
        )
    )
