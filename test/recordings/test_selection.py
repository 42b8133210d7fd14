import numpy as np

from rfseg_ros.images.reduced import ReducedFrame
from rfseg_ros.recordings import selection
from rfseg_ros.recordings.recording import RecordedFrame, Recording
from rfseg_ros.settings import CameraSettings


class Shades(Recording):
    length = 0

    def __init__(self, shades):
        super().__init__(None, [], CameraSettings())
        self._shades, self.decodings = shades, 0

    def entries(self):
        for number, shade in enumerate(self._shades):
            yield RecordedFrame(number, lambda _, shade=shade: self._decode(shade), 0, 0)

    def _decode(self, shade):
        self.decodings += 1
        return ReducedFrame.whole(np.full((9, 9, 3), shade, np.uint8))


def scan_frames(shades, uncertainty=None):
    recording = Shades(shades)
    return selection.scan_frames(recording, uncertainty=uncertainty)


def test_each_scene_gets_a_frame_however_long_the_camera_hovers_and_a_freak_gets_none():
    shades = np.repeat([40, 90, 140, 255], [200, 10, 10, 1])
    assert [shades[each] for each in selection.select_core_set(scan_frames(shades), 3)] == [
        40,
        90,
        140,
    ]


def test_uncertain_frames_come_first_but_not_twice():
    shades, uncertainties = [10, 60, 61, 61, 120, 200], {10: 1, 60: 8, 61: 9, 120: 2, 200: 5}
    candidates = scan_frames(shades, lambda frame: uncertainties[frame.max()])
    assert selection.select_uncertain(candidates, 2) == [2, 5]
    assert selection.select_uncertain(candidates, 1, had={2}) == [5]


def test_equal_frames_are_picked_only_once():
    for pick in selection.select_core_set, selection.select_uncertain:
        assert pick(scan_frames([7, 7, 9, 7]), 5) == [0, 2]


def test_a_long_recording_of_unknown_length_is_thinned_evenly(monkeypatch):
    monkeypatch.setattr(selection, "MOST_CANDIDATES", 10)
    recording = Shades([0] * 300)
    assert [each.name for each in selection.scan_frames(recording)] == [*range(0, 300, 32)]
    assert recording.decodings < 40
