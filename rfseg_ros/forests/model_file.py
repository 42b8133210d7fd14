"""The model file: one .npz of plain arrays and a JSON header. docs/model-format.md describes it."""

import json
import os
import zipfile
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.files import replacing
from rfseg_ros.forests.boosted.forest import BoostedForest
from rfseg_ros.forests.deep.context_forest import ContextForest
from rfseg_ros.forests.deep.quadtree_forest import QuadtreeForest
from rfseg_ros.forests.model import Model
from rfseg_ros.forests.protocol import Forest, StageEntry
from rfseg_ros.grid.familiarity import Familiarity
from rfseg_ros.grid.framing import Framing
from rfseg_ros.grid.low_texture import LowTexture
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES, MAX_HEADER_BYTES = 256 * 2**20, 2**20
_COMPRESSIONS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
_FORESTS: dict[str, type[Forest]] = {
    each.method: each for each in (BoostedForest, QuadtreeForest, ContextForest)
}
_BUNDLED = Path(__file__).parents[1] / "models"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the model. If that fails, a file already at `path` stays as it was."""
    entries, arrays = model.forest.to_arrays()
    arrays["calibration"] = model.calibration
    arrays["low_texture_frames"] = model.low_texture.frames
    arrays["low_texture_colours"] = model.low_texture.colours
    if model.fingerprints is not None:
        arrays["fingerprints"] = model.fingerprints
    header = {
        "version": FORMAT_VERSION,
        "classes": [{"name": name, "colour": colour} for name, colour in model.classes],
        "grid": {"rows": model.grid.rows, "columns": model.grid.columns},
        "stages": entries,
        "notes": model.notes,
        "in_colour": model.in_colour,
        "costs": dict(model.costs),
        **model.framing._asdict(),
        "view": model.view,
    }
    if familiarity := model.familiarity:
        header["familiarity_limit"] = familiarity.limit
        arrays["familiarity_maps"] = familiarity.maps
        arrays["familiarity_thresholds"] = familiarity.thresholds
        arrays["familiarity_frequencies"] = familiarity.frequencies
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    if text.size > MAX_HEADER_BYTES or sum(a.nbytes for a in arrays.values()) > MAX_UNPACKED_BYTES:
        raise InputError("the model is too large for its file; use fewer trees or shorter notes")
    # In memory first, as NumPy would leave its archive open if the write failed.
    members: dict[str, Any] = {"header": text, **arrays}
    np.savez_compressed(archive := BytesIO(), **members)
    with replacing(Path(path)) as draft:
        draft.write_bytes(archive.getbuffer())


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
        contents = {name: np.ascontiguousarray(arrays[name]) for name in arrays.files}
    low_texture = LowTexture()
    if header["version"] >= 2:
        low_texture = LowTexture(contents["low_texture_frames"], contents["low_texture_colours"])
    familiarity = None
    if "familiarity_limit" in header:
        familiarity = Familiarity(
            maps=contents["familiarity_maps"],
            thresholds=contents["familiarity_thresholds"],
            frequencies=contents["familiarity_frequencies"],
            limit=header["familiarity_limit"],
        )
    return Model(
        classes=tuple(
            LabelClass(each["name"], tuple(each["colour"])) for each in header["classes"]
        ),
        grid=Grid(header["grid"]["rows"], header["grid"]["columns"]),
        forest=_read_forest(header["stages"], contents),
        notes=header["notes"],
        calibration=contents["calibration"],
        in_colour=header["in_colour"],
        low_texture=low_texture,
        fingerprints=contents.get("fingerprints"),
        costs=header.get("costs", {}),
        familiarity=familiarity,
        framing=Framing(header.get("keeps_proportions", False), header.get("scale", 0.0)),
        view=header.get("view", "forward"),
    )


def _read_forest(entries: list[StageEntry], arrays: dict[str, Array]) -> Forest:
    method, *others = {entry["method"] for entry in entries} or {BoostedForest.method}
    if others:
        raise InputError("a deep forest must be a model's only stage")
    if method not in _FORESTS:
        raise InputError(f"it uses the unknown method {method!r}")
    return _FORESTS[method].from_arrays(entries, arrays)
