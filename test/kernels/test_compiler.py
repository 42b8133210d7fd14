import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import rfseg_ros
from rfseg_ros import AnytimeSegmenter, Segmenter, load_model
from rfseg_ros.kernels import cache

SEGMENT = """
import sys, numpy, rfseg_ros
model, frame = rfseg_ros.load_model(sys.argv[1]), numpy.load("frame.npy")
results = [rfseg_ros.Segmenter(model).segment(frame)]
results += rfseg_ros.AnytimeSegmenter(model).refine(frame)
results += [rfseg_ros.Segmenter(rfseg_ros.load_model("street-quadtree")).segment(frame)]
results += rfseg_ros.AnytimeSegmenter(rfseg_ros.load_model("street-context")).refine(frame)
numpy.save("results.npy", [(result.mask, result.confidence) for result in results])
"""
RESAMPLE = """
import numpy
from rfseg_ros.grid.working_image import Grid, WorkingImage
image = WorkingImage(Grid(1, 1))
image.fill(numpy.full((4, 4, 3), 100, numpy.uint8))
print(image.pixels[1, 1, 1])
"""


def test_a_generic_cpu_without_bounds_checks_gives_the_same_images(
    model, model_path, drive, tmp_path
):
    frame, _ = drive.frame(600)
    np.save(tmp_path / "frame.npy", frame)
    build = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_BOUNDSCHECK": "0",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-c", SEGMENT, model_path]
    subprocess.run(command, cwd=tmp_path, env=os.environ | build, check=True)
    results = []
    for realtime, anytime in (model, model), map(load_model, ["street-quadtree", "street-context"]):
        results += Segmenter(realtime).segment(frame), *AnytimeSegmenter(anytime).refine(frame)
    expected = [(result.mask, result.confidence) for result in results]
    assert np.array_equal(np.load(tmp_path / "results.npy"), expected)


def test_a_change_in_another_file_recompiles_a_cached_kernel(tmp_path):
    shutil.copytree(Path(rfseg_ros.__file__).parent, tmp_path / "rfseg_ros")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, "-c", RESAMPLE]
        return int(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert run() == 100
    vectors = tmp_path / "rfseg_ros/kernels/vector.py"
    vectors.write_text(vectors.read_text().replace("+ 1) >> 1", "+ 3) >> 1"))
    assert run() == 102


def test_the_cache_watches_sources_at_any_depth(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    (source := tmp_path / "a/new/package/kernel.py").parent.mkdir(parents=True)
    stamps = set()
    for text in "x = 1", "x = 2":
        source.write_text(text)
        stamps.add(cache._source_stamp.__wrapped__())
    assert len(stamps) == 2


COUNT_COMPILED = """
import numba.core.event, rfseg_ros
with numba.core.event.install_recorder("numba:compile") as compiled:
    for name in "street", "street-quadtree":
        rfseg_ros.Segmenter(rfseg_ros.load_model(name), min_region=5).warm_up()
    for name in "street", "street-context":
        rfseg_ros.AnytimeSegmenter(rfseg_ros.load_model(name)).warm_up()
print(len(compiled.buffer))
"""


def test_after_rfseg_compile_nothing_compiles_unless_the_cache_is_damaged(tmp_path):
    def run(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "0"}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    assert str(tmp_path) in run("-m", "rfseg_ros", "compile")
    assert int(run("-c", COUNT_COMPILED)) == 0
    for pattern in "*look_up*.nbi", "*_stretch*.nbc":
        [damaged] = tmp_path.rglob(pattern)
        damaged.write_bytes(b"")
    assert int(run("-c", COUNT_COMPILED)) > 0 == int(run("-c", COUNT_COMPILED))


def test_no_kernel_names_an_instruction_set():
    sources = "".join(map(Path.read_text, Path(rfseg_ros.__file__).parent.rglob("*.py")))
    assert "llvm." in sources
    assert not re.search(r"x86|aarch64|InlineAsm|\.asm\(", sources)
