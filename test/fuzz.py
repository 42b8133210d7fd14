"""Feed damaged models or frames to the product under a memory cap: `fuzz.py models|frames ROUNDS`.

Anything but an InputError ends it with an error. It prints how many inputs worked and were refused.
"""

import io
import json
import resource
import sys
import zipfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from rfseg_ros.process import run_program
from rfseg_ros.settings import MAX_MESSAGE_PIXELS

MEMORY_CAP = 3 * 2**30
ODD_VALUES = [0, 1, -1, 2, 3, 511, 512, 2**31, 2**70, 0.5, True, None, "", "context", [], {}, [[]]]


def scrambled(data, rng):
    data = bytearray(data[: rng.integers(4 * len(data))])
    for _ in range(rng.integers(4) if data else 0):
        data[int(len(data) * rng.random() ** 3)] = rng.choice([0, 1, 127, 255, rng.integers(256)])
    return bytes(data)


def change_a_value(tree, rng):
    key = list(tree)[rng.integers(len(tree))] if isinstance(tree, dict) else rng.integers(len(tree))
    if isinstance(tree[key], dict | list) and tree[key] and rng.random() < 0.85:
        change_a_value(tree[key], rng)
    else:
        tree[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]


def damaged_model(path, rng):
    import numpy as np

    arrays, kind = dict(np.load(path)), rng.integers(7)
    array = arrays[name := rng.choice(list(arrays))]
    if kind == 0:
        change_a_value(header := json.loads(arrays["header"].tobytes()), rng)
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    elif kind in (1, 2) and array.size:
        array.flat[rng.integers(array.size, size=3)] = rng.choice([-128, -1, 0, 1, 40, 127, 255], 3)
    elif kind == 3:
        forms = array[:0], array[1:], array.T, np.asfortranarray(array), array.ravel(), array * 1.0
        arrays[name] = forms[rng.integers(len(forms))]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for each, values in arrays.items():
            np.save(member := io.BytesIO(), values)
            data = member.getvalue()
            if each == name and kind == 4:
                data = scrambled(data, rng)
            if each == name and kind == 5:  # a vast declared shape
                data = data.replace(b"'shape': (", b"'shape': (9999999").replace(b" " * 7, b"", 1)
            archive.writestr(f"{each}.npy", data)
    return scrambled(file.getvalue(), rng) if kind == 6 else file.getvalue()


def try_a_model(rng, scratch):
    from builders import blocky_frame

    from rfseg_ros import AnytimeSegmenter, Segmenter, load_model

    source = rng.choice(sorted(Path(__file__).with_name("fixtures").glob("*.npz")))
    (path := scratch / "model.npz").write_bytes(damaged_model(source, rng))
    model, frame = load_model(path), blocky_frame(rng, 30, 40)
    settings = {"blind_check": bool(rng.integers(2))}  # with it, the forest may not run
    results = [Segmenter(model, **settings).segment(frame)] if model.is_realtime else []
    if model.refinements:
        results += AnytimeSegmenter(model, **settings).refine(frame)
    for result in results:
        assert result.mask.shape == result.confidence.shape == (30, 40)
        assert result.mask.max() < len(model.classes) or result.blindness


def try_a_frame(rng, _):
    import cv2
    from pictures import ENCODED, FRAME, decode, message

    from rfseg_ros.grid.working_image import Grid, WorkingImage

    encoding = rng.choice(list(ENCODED))
    if rng.random() < 0.5:
        raw = message(encoding, ENCODED[encoding])
        sizes = [0, 1, 2, 3, 5, 23, 8192, 16385, 2**32 - 1]
        for name in rng.choice(["width", "height", "step"], rng.integers(3)):
            setattr(raw, name, sizes[rng.integers(len(sizes))])
        raw.data = scrambled(raw.data, rng)
        frame = decode(raw, (1, 1), bit_depth=(bits := int(rng.choice([0, *range(8, 17)]))))
        assert (frame == decode(raw, bit_depth=bits)).all()
    else:
        data = cv2.imencode(rng.choice([".jpg", ".png", ".tiff", ".webp", ".bmp"]), FRAME)[1]
        compressed = SimpleNamespace(format=encoding, data=scrambled(data.tobytes(), rng))
        frame = decode(compressed, (int(rng.integers(1, 24)), 1))
    assert (frame.dtype, frame.ndim, frame.shape[2]) == ("uint8", 3, 3)
    WorkingImage(Grid(2, 2)).fill(frame)


def main():
    import numpy as np

    from rfseg_ros import InputError

    attempt, outcomes = {"models": try_a_model, "frames": try_a_frame}[sys.argv[1]], Counter()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    with TemporaryDirectory() as scratch:
        for seed in range(int(sys.argv[2])):
            try:
                attempt(np.random.default_rng(seed), Path(scratch))
                outcomes["worked"] += 1
            except InputError:
                outcomes["refused"] += 1
            except Exception as error:
                raise AssertionError(f"with the seed {seed}") from error
    print(json.dumps(outcomes))


if __name__ == "__main__":
    sys.exit(run_program("fuzz", main, MAX_MESSAGE_PIXELS))
