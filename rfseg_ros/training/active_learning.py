"""What tells which frames to label next, and predicts their labels: a model, or a teacher."""

from pathlib import Path
from typing import Protocol

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.layouts import find_layout
from rfseg_ros.datasets.training_data import TrainingData
from rfseg_ros.forests.model import Model
from rfseg_ros.labels import LabelClass
from rfseg_ros.progress import Progress
from rfseg_ros.recordings.recording import Recording
from rfseg_ros.recordings.selection import Candidate, scan_frames
from rfseg_ros.segmentation.choice import choose_segmenters
from rfseg_ros.settings import CameraSettings
from rfseg_ros.training.examples import load_examples
from rfseg_ros.training.teacher.feature_cache import load_features
from rfseg_ros.training.teacher.frames import MOST_FRAMES, Frames
from rfseg_ros.training.teacher.teacher import Teacher


class Predictor(Protocol):
    classes: tuple[LabelClass, ...]

    def scan(self, recording: Recording, progress: Progress) -> list[Candidate]:
        """With their uncertainty."""

    def predict(self, image: Array) -> Array:
        """A mask of the image's size, once a recording has been scanned."""


class ForestPredictor:
    """An unfamiliar frame has a low confidence too, and so comes early."""

    def __init__(self, model: Model) -> None:
        self.classes, self._in_colour = model.classes, model.in_colour
        # Under the blind check, a lens cap would be the most uncertain of all.
        [self._quickest] = choose_segmenters(model, "quickest", blind_check=False)
        [self._best] = choose_segmenters(model, "best")

    def scan(self, recording: Recording, progress: Progress) -> list[Candidate]:
        recording.checks.model_in_colour = self._in_colour
        return scan_frames(recording, progress, self._uncertainty)

    def predict(self, image: Array) -> Array:
        return self._best.best_result(image).mask

    def _uncertainty(self, frame: Array) -> float:
        return 255 - float(self._quickest.best_result(frame).confidence[::4, ::4].mean())


class TeacherPredictor:
    """It judges only the frames that training would take, whose features are cached."""

    def __init__(
        self, teacher: str, dataset: Path, unpainted: str | None, camera: CameraSettings
    ) -> None:
        layout = find_layout(dataset, None, ["train"], uses_unlabelled=True)
        self._examples = load_examples(TrainingData(layout, (), unpainted, (), camera))
        self.classes, self._features = self._examples.classes, load_features(teacher)

    def scan(self, recording: Recording, progress: Progress) -> list[Candidate]:
        candidates, frames = scan_frames(recording, progress), Frames(self._examples)
        frames.add(recording, candidates, MOST_FRAMES, progress)
        labelled, classes, rng = self._examples.pairs, len(self.classes), np.random.default_rng(0)
        self._teacher = Teacher(self._features, labelled, frames.pairs, classes, rng, progress)
        doubts = {
            name: self._teacher.doubt(image)
            for name, (image, _) in zip(
                frames.names, progress(frames.pairs, "judging"), strict=True
            )
        }
        return [each._replace(uncertainty=doubts.get(each.name, 0)) for each in candidates]

    def predict(self, image: Array) -> Array:
        return self._teacher.label(self._examples.at_working_size(image), image.shape)
