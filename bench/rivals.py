"""Run the forests beside their rivals on one thread, and draw accuracy against time.

usage: python bench/rivals.py CAMVID CAMSEQ PICTURE [NETWORK ...]

Accuracy is on CamVid's test split, and time on the frames of CAMSEQ. LightGBM and scikit-learn are
trained on CamVid first. The `bench` extra installs them, and a missing one is left out.

A NETWORK is an .onnx file, or OpenVINO's .xml file, that turns uint8 BGR [1, height, width, 3] into
class ids. The first one is the unit of time; without any, the real-time default is.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rfseg_ros.process import run_program
from rfseg_ros.settings import REALTIME_STAGES

if TYPE_CHECKING:
    from rfseg_ros.arrays import Array
    from rfseg_ros.datasets.dataset import Dataset
    from rfseg_ros.training.examples import Examples

    Segment = Callable[[Array], object]

Points = dict[str, dict[str, float]]  # the scores and times of each named map

DEFAULT = f"real time, stages {REALTIME_STAGES}"
RATE = 30  # Hz
PASSES, SLOW_FRAMES = 10, 10
CELLS_AN_IMAGE, FEATURES = 600, 300


class OpenVinoRival:
    """As `OnnxRival`, on one OpenVINO thread."""

    def __init__(self, path: Path) -> None:
        # Without this package, importing OpenVINO sends no usage statistics.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        # Pinning would also confine the other candidates, which share this thread.
        options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        network = openvino.Core().compile_model(str(path), "CPU", options)
        _, self._height, self._width, _ = network.input().shape
        self._request = network.create_infer_request()

    def __call__(self, frame: Array) -> Array:
        import cv2
        import numpy as np

        batch = cv2.resize(frame, (self._width, self._height))[None]
        [labels] = self._request.infer([batch], share_inputs=True, share_outputs=True)[0]
        # Widening each row once and then copying it is quicker than one resize.
        height, width, _ = frame.shape
        rows = cv2.resize(labels, (width, len(labels)), interpolation=cv2.INTER_NEAREST)
        return np.take(rows, np.arange(height) * len(rows) // height, axis=0)


def load_network(path: Path) -> Segment:
    from rfseg_ros.evaluation.timing import OnnxRival

    return OpenVinoRival(path) if path.suffix == ".xml" else OnnxRival(path)


def enlarged(labels: Array, frame: Array) -> Array:
    import cv2

    return cv2.resize(labels.astype("u1"), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def sample_cells(
    examples: Examples, describe: Callable[[Array], Array]
) -> tuple[Array, Array, Array]:
    """Features, labels and weights of random cells, with rare classes favoured as the forest's."""
    import numpy as np

    rng, tables, labels = np.random.default_rng(0), [], []
    for image, truth in examples.pairs:
        truth = truth[2::4, 2::4].ravel()
        cells = rng.choice(np.flatnonzero(truth < len(examples.classes)), CELLS_AN_IMAGE)
        tables.append(describe(image)[cells])
        labels.append(truth[cells])
    weights = (examples.class_pixels**-0.35)[np.concatenate(labels)]
    return np.concatenate(tables), np.concatenate(labels), weights / weights.mean()


def scikit(examples: Examples) -> Segment:
    """scikit-image's recipe for trainable segmentation, on the forest's grid."""
    import cv2
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    def describe(frame: Array) -> Array:
        small = cv2.resize(frame, examples.grid[::-1], interpolation=cv2.INTER_AREA)
        features = multiscale_basic_features(
            small, texture=False, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1
        )
        return features.reshape(-1, features.shape[2])

    forest = RandomForestClassifier(20, max_depth=12, n_jobs=-1, random_state=0)
    forest.fit(*sample_cells(examples, describe)).set_params(n_jobs=1)
    return lambda frame: enlarged(forest.predict(describe(frame)).reshape(examples.grid), frame)


def lightgbm(examples: Examples) -> Segment:
    """LightGBM on the differences that the boosted forest's own tests are drawn from."""
    import lightgbm as lgb
    import numpy as np

    from rfseg_ros.forests.boosted.batches import batch_cells
    from rfseg_ros.grid.feature_maps import FeatureMaps, flat_offsets
    from rfseg_ros.grid.working_image import WorkingImage
    from rfseg_ros.training.boosted.candidates import measure, propose

    grid = examples.grid
    image, maps = WorkingImage(grid), FeatureMaps(grid, 0)
    offsets = flat_offsets(propose(np.random.default_rng(0), FEATURES, 0), grid)
    cells, positions, origins, left_batches = batch_cells(np.ones(grid, bool), maps.values)
    reading_order = np.argsort(cells)

    def describe(frame: Array) -> Array:
        image.fill(frame)
        maps.fill(image.pixels)
        differences = measure(maps.values, offsets, positions, origins, left_batches)
        return differences[reading_order].astype(np.float32)

    table, labels, weights = sample_cells(examples, describe)
    options = {"objective": "multiclass", "num_class": len(examples.classes), "verbose": -1}
    options |= {"learning_rate": 0.2, "lambda_l2": 30, "max_bin": 31, "feature_fraction": 0.3}
    trees = lgb.train(options, lgb.Dataset(table, labels, weight=weights), num_boost_round=50)

    def segment(frame: Array) -> Array:
        scores = trees.predict(describe(frame), raw_score=True, num_threads=1)
        return enlarged(scores.argmax(axis=1).reshape(grid), frame)

    return segment


def forests(propagation: bool = True) -> dict[str, Segment]:
    from rfseg_ros import AnytimeSegmenter, Segmenter, load_model

    street = load_model("street")
    return {
        **{
            f"real time, stages {count}": Segmenter(
                street, stages=count, propagation=propagation
            ).segment
            for count in (1, 2, 3)
        },
        "preset fast": Segmenter(street, preset="fast", propagation=propagation).segment,
        "anytime, stage": AnytimeSegmenter(street).refine,
        "street-quadtree": Segmenter(
            load_model("street-quadtree"), propagation=propagation
        ).segment,
    }


def score(candidates: dict[str, Segment], dataset: Dataset) -> Points:
    from rfseg_ros.evaluation.metrics import Confusion
    from rfseg_ros.evaluation.timing import named_results

    confusions: dict[str, Confusion] = {}
    for image, labels in dataset:
        for title, segment in candidates.items():
            for name, result, _ in named_results(title, segment, image):
                confusions.setdefault(name, Confusion(dataset.labelmap.classes))
                confusions[name].add(labels, getattr(result, "mask", result))
    return {name: each.scores() for name, each in confusions.items()}


def draw(points: Points, path: str) -> None:
    from matplotlib.figure import Figure

    series: dict[str, Points] = {}
    for name, point in points.items():
        series.setdefault(name.partition(",")[0], {})[name] = point
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for title, members in series.items():
        places = [(each["mean_ms"], each["miou"]) for each in members.values()]
        axes.plot(*zip(*places, strict=True), "o-" if len(places) > 1 else "D")
        beside = {"xytext": (-6, 4), "textcoords": "offset points", "ha": "right"}
        axes.annotate(title, places[-1], fontsize=9, **beside)
    axes.set(xscale="log", xlabel="mean ms from frame to mask", ylabel="mIoU on CamVid test")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.08)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def time_cells(times: dict[str, float], unit: dict[str, float]) -> str:
    return (
        f"{times['mean_ms']:.2f} | {times['p99_ms']:.2f} | {times['mean_ms'] / unit['mean_ms']:.2f}"
    )


def main() -> None:
    from rfseg_ros.datasets.dataset import open_dataset
    from rfseg_ros.evaluation.timing import time_at_rate, time_side_by_side
    from rfseg_ros.recordings.opening import open_recording
    from rfseg_ros.training.examples import load_examples

    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    camvid, camseq, picture, *paths = sys.argv[1:]
    networks = {Path(path).stem: load_network(Path(path)) for path in paths}
    examples, trained = load_examples(open_dataset(Path(camvid), "train")), {}
    for name, learn in ("scikit-image and scikit-learn", scikit), ("LightGBM", lightgbm):
        try:
            start, trained[name] = time.monotonic(), learn(examples)
            print(f"{name} trained in {time.monotonic() - start:.0f} s", flush=True)
        except ModuleNotFoundError as error:
            print(f"{name} is left out, as {error.name} is missing", flush=True)
    frames = list(open_recording(Path(camseq)))
    candidates = forests() | networks
    times = time_side_by_side(candidates, frames, PASSES)
    paced = {name: time_at_rate(candidates[name], frames, RATE) for name in [DEFAULT, *networks]}
    times |= time_side_by_side(trained, frames[:SLOW_FRAMES], 1)
    test = open_dataset(Path(camvid), "test")  # whose frames are a second apart
    scores = score(forests(propagation=False) | networks | trained, test)
    points = {name: scores[name] | times[name] for name in scores}
    unit = next(iter(networks), DEFAULT)
    print(f"| | global / class average / mIoU | mean ms | p99 ms | time relative to {unit} |")
    for name, point in points.items():
        accuracy = "{global:.1f} / {class_average:.1f} / {miou:.1f}".format_map(point)
        print(f"| {name} | {accuracy} | {time_cells(point, points[unit])} |")
    print(f"\n| at {RATE} Hz | mean ms | p99 ms | time relative to {unit} |")
    for name, point in paced.items():
        print(f"| {name} | {time_cells(point, paced[unit])} |")
    draw(points, picture)


if __name__ == "__main__":
    sys.exit(run_program("rivals", main))
