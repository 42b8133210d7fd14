"""Time from a frame to its full-size mask."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError
from rfseg_ros.segmentation.realtime import Segmenter

_LOOP = 16  # frames: more than most caches hold


def percentiles(seconds: Sequence[float] | Array) -> dict[str, float]:
    p50, p99 = np.percentile(seconds, [50, 99]) * 1e3
    return {"p50_ms": float(p50), "p99_ms": float(p99)}


def _with_mean(seconds: Sequence[float] | Array) -> dict[str, float]:
    """Propagation gives some frames more work than others, which a median would hide."""
    return {"mean_ms": 1e3 * float(np.mean(seconds)), **percentiles(seconds)}


def timed(segment: Callable[[Array], Any], frame: Array) -> Iterator[tuple[Any, float]]:
    """Pair the outcome, or each result of a lazy one, with the seconds spent up to then."""
    spent, start = 0.0, time.perf_counter()
    outcome = segment(frame)
    for result in outcome if isinstance(outcome, Iterator) else [outcome]:
        spent += time.perf_counter() - start
        yield result, spent
        start = time.perf_counter()


def named_results(
    name: str, segment: Callable[[Array], Any], frame: Array
) -> list[tuple[str, Any, float]]:
    """As `timed`, under this name, which is numbered if there are several results."""
    results = list(timed(segment, frame))
    return [
        (f"{name} {number}" if len(results) > 1 else name, *each)
        for number, each in enumerate(results, 1)
    ]


def time_side_by_side(
    candidates: Mapping[str, Callable[[Array], object]], frames: Sequence[Array], passes: int
) -> dict[str, dict[str, float]]:
    """Candidates take turns at whole passes, so that a change in the machine's load hits all."""
    seconds = defaultdict(list)
    for name, segment in [*candidates.items()] * passes:
        list(timed(segment, frames[-1]))  # compiles, and fills the caches as a stream would
        for frame in frames:
            for entry, _, spent in named_results(name, segment, frame):
                seconds[entry].append(spent)
    return {entry: _with_mean(times) for entry, times in seconds.items()}


def time_at_rate(
    segment: Callable[[Array], object], frames: Sequence[Array], rate: float
) -> dict[str, float]:
    """With a camera's pauses between the frames, in which the CPU's caches go cold."""
    seconds = []
    for frame in frames:
        time.sleep(1 / rate)
        seconds += [spent for _, spent in timed(segment, frame)]
    return _with_mean(seconds)


def extreme_footage(frames: Sequence[Array]) -> dict[str, list[Array]]:
    """Loops of the frames' size, on which propagation saves the most and least."""
    some, rng = frames[:_LOOP], np.random.default_rng(0)
    return {
        "a still scene": [frames[0].copy() for _ in some],
        "cuts": [each for frame in some[::2] for each in (frame, frame[:, ::-1].copy())],
        "noise": [rng.integers(256, size=frames[0].shape, dtype=np.uint8) for _ in some],
    }


def time_steps(segmenter: Segmenter, frames: Sequence[Array]) -> dict[str, dict[str, float]]:
    """Each step's time for a frame, summed over the stages."""
    seconds: dict[str, Array] = defaultdict(lambda: np.zeros(len(frames)))
    number, start = 0, 0.0

    def record(step: str) -> None:
        nonlocal start
        seconds[step][number] += time.perf_counter() - start
        start = time.perf_counter()

    for number in range(len(frames)):
        start = time.perf_counter()
        segmenter.segment(frames[number], after_step=record)
    return {step: _with_mean(times) for step, times in seconds.items()}


class OnnxRival:
    """A network from uint8 BGR [1, height, width, 3] to class ids, on one ONNX Runtime thread."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options)
            [self._input] = self._session.get_inputs()
            _, self._height, self._width, _ = self._input.shape
            self(np.zeros((8, 8, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise InputError(f"cannot run {path} on uint8 [1, h, w, 3] frames: {error}") from error

    def __call__(self, frame: Array) -> Array:
        small = frame
        while small.shape[1] >= 2 * self._width:  # halving is OpenCV's fastest way down
            small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        batch = cv2.resize(small, (self._width, self._height))[None]
        labels = self._session.run(None, {self._input.name: batch})[0][0]
        return cv2.resize(labels, (frame.shape[1], frame.shape[0]), interpolation=cv2.INTER_NEAREST)
