"""Semantic segmentation on one CPU thread. The segmenters need no OpenCV."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rfseg_ros.errors import InputError

if TYPE_CHECKING:
    from rfseg_ros.evaluation.evaluate import evaluate
    from rfseg_ros.forests.model import Model
    from rfseg_ros.forests.model_file import load_model, save_model
    from rfseg_ros.ground.intrinsics import Intrinsics
    from rfseg_ros.ground.landing import LandingSites
    from rfseg_ros.ground.mapper import GroundMapper
    from rfseg_ros.ground.poses import camera_mount
    from rfseg_ros.segmentation.anytime import AnytimeSegmenter
    from rfseg_ros.segmentation.realtime import Segmenter
    from rfseg_ros.segmentation.result import Result
    from rfseg_ros.training.train import train

__all__ = [
    "AnytimeSegmenter",
    "GroundMapper",
    "InputError",
    "Intrinsics",
    "LandingSites",
    "Model",
    "Result",
    "Segmenter",
    "camera_mount",
    "evaluate",
    "load_model",
    "save_model",
    "train",
]

# Imported on first use, so that `rfseg --help` does not wait for numba.
_HOMES = {
    "Model": "forests.model",
    "load_model": "forests.model_file",
    "save_model": "forests.model_file",
    "GroundMapper": "ground.mapper",
    "Intrinsics": "ground.intrinsics",
    "LandingSites": "ground.landing",
    "camera_mount": "ground.poses",
    "AnytimeSegmenter": "segmentation.anytime",
    "Result": "segmentation.result",
    "Segmenter": "segmentation.realtime",
    "evaluate": "evaluation.evaluate",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
