"""The two halves of `make test-arm64`: `record FILE` runs natively, and `compare FILE` emulated."""

import platform
import sys
from collections.abc import Iterator

import numpy as np

from rfseg_ros import AnytimeSegmenter, Result, Segmenter, load_model
from rfseg_ros.arrays import Array
from rfseg_ros.setting_types import settings_in
from rfseg_ros.settings import SegmenterSettings

FRAMES = 6
[PRESETS] = (each.choices for each in settings_in(SegmenterSettings) if each.name == "preset")


def results(video: Array) -> Iterator[tuple[str, Result]]:
    model = load_model("street")
    for preset in PRESETS:
        segmenter = Segmenter(model, preset=preset)
        for number, frame in enumerate(video):
            yield f"preset {preset}, frame {number}", segmenter.segment(frame)
            assert number == 0 or segmenter.propagated_share > 0, "propagation did not run"
    for stage, result in enumerate(AnytimeSegmenter(model).refine(video[0]), 1):
        yield f"anytime stage {stage}", result


def images(video: Array) -> Iterator[tuple[str, Array]]:
    for name, result in results(video):
        assert not result.blindness, "blank masks would be equal on any machine"
        yield f"mask of {name}", result.mask
        yield f"confidence of {name}", result.confidence


def record(path: str) -> None:
    # Imported here, as the emulated Python has no OpenCV.
    from rfseg_ros.datasets.synthetic_street import SyntheticStreet

    street = SyntheticStreet(960, 720)
    video = np.array([street.frame(0.2 * number)[0] for number in range(FRAMES)])
    np.savez(path, video=video, **dict(images(video)))


def compare(path: str) -> None:
    recorded = dict(np.load(path))
    own = dict(images(recorded.pop("video")))
    assert own.keys() == recorded.keys()
    differences = [
        f"The {name} differs in {count} pixels."
        for name, image in own.items()
        if (count := np.count_nonzero(image != recorded[name]))
    ]
    if differences:
        sys.exit("\n".join(differences))
    print(f"All {len(own)} masks and confidence images are the same on {platform.machine()}.")


if __name__ == "__main__":
    {"record": record, "compare": compare}[sys.argv[1]](sys.argv[2])
