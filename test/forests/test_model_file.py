import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import blocky_frame, random_deep_model, random_model

from rfseg_ros import AnytimeSegmenter, InputError, Segmenter, load_model, save_model
from rfseg_ros.evaluation.duplicates import fingerprint, have_duplicates
from rfseg_ros.forests.model_file import find_model
from rfseg_ros.grid.feature_maps import BORDER, IMAGE_MAPS, count_feature_maps
from rfseg_ros.grid.low_texture import LowTexture
from rfseg_ros.grid.working_image import Grid
from rfseg_ros.labels import LabelClass


@pytest.fixture
def path(rng, tmp_path):
    save_model(random_model(rng), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def stages(*pyramid_levels, exit_threshold=255):
    return {
        "stages": [
            {"method": "boosted", "zoom": pyramid_level, "certainty": exit_threshold}
            for pyramid_level in pyramid_levels
        ]
    }


def rewrite(path, header=(), **replaced):
    arrays = dict(np.load(path))
    text = json.dumps(json.loads(arrays["header"].tobytes()) | dict(header))
    np.savez_compressed(path, **arrays | replaced | {"header": np.frombuffer(text.encode(), "u1")})


def test_a_model_of_several_stages_comes_back_whole(rng, tmp_path):
    classes = LabelClass("Straße", (1, 2, 3)), LabelClass('<b>"$x"', (4, 5, 6))
    model = replace(random_model(rng, 2), classes=classes, notes="CC BY")
    save_model(model, tmp_path / "no suffix")
    loaded = load_model(tmp_path / "no suffix")
    assert (loaded.classes, loaded.grid, loaded.notes) == (classes, model.grid, "CC BY")
    np.testing.assert_equal(
        list(map(vars, loaded.forest.stages)), list(map(vars, model.forest.stages))
    )


def test_the_view_and_the_framing_come_back(rng, path):
    save_model(replace(random_model(rng, scale=0.25), view="overhead"), path)
    loaded = load_model(path)
    assert (loaded.view, loaded.framing.scale, loaded.forest.is_local) == ("overhead", 0.25, True)


def test_fingerprints_come_back_or_are_unknown(rng, path):
    assert load_model(path).fingerprints is None
    fingerprints = rng.integers(256, size=(3, 32), dtype=np.uint8)
    save_model(replace(load_model(path), fingerprints=fingerprints), path)
    assert np.array_equal(load_model(path).fingerprints, fingerprints)


def test_a_failed_write_leaves_the_old_model(rng, path, monkeypatch):
    def fill_disk(draft, _):
        draft.write_text("half")
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(OSError, match="No space"):
        save_model(random_model(rng), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"version": 3}, "format version 3"),
        ({"grid": {"rows": 0, "columns": 4}}, "grid needs"),
        ({"grid": {"rows": 10**6, "columns": 4}}, "grid needs"),
        ({"grid": {"rows": 4.0, "columns": 4}}, "grid needs"),
        ({"grid": {"rows": 5, "columns": 4}}, "even sides"),
        (stages(), "1 to 32 stages"),
        (stages(0, -1), "coarser than the one before"),
        (stages(2), "zoom must be"),
        (stages(1.0), "zoom must be"),
        (stages(0, exit_threshold=256), "certainty must be"),
        ({"stages": [{"method": "magic"}]}, "unknown method"),
        (stages(0, 0, 0, 0, 0), "stage4"),
        ({"classes": []}, "2 to 255 classes"),
        ({"classes": [{"name": name, "colour": [0, 0, 0]} for name in "ab"]}, "hold 2 classes"),
        ({"classes": [{"name": name, "colour": [0, 0, 0]} for name in "aab"]}, "same name"),
        ({"classes": [{"name": name, "colour": [0, 0, 0]} for name in "ab\x1b"]}, "printable"),
        ({"classes": [{"name": name, "colour": [0, 0, 256]} for name in "abc"]}, "colour"),
        ({"notes": 3}, "must be text"),
        ({"view": "sideways"}, "view one of"),
        ({"keeps_proportions": 1}, "true or false"),
        ({"scale": 100.0}, "a scale must be"),
        ({"scale": float("nan")}, "a scale must be"),
        ({"scale": 0.5}, "needs local stages"),
        ({"stages": [{**stages(0)["stages"][0], "local": "yes"}]}, "local must be"),
        ({"stages": [{**stages(0)["stages"][0], "local": bool(n)} for n in (0, 1)]}, "or none"),
    ],
)
def test_a_bad_header_is_refused(path, header, cause):
    rewrite(path, header)
    with pytest.raises(InputError, match=cause):
        load_model(path)


def feature_offsets(*feature_offset):
    return np.tile(np.int16(feature_offset), (5, 8, 2, 1))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"stage1_probes": feature_offsets(count_feature_maps(3), 0, 0)}, "feature map outside"),
        ({"stage0_probes": feature_offsets(IMAGE_MAPS, 0, 0)}, "first stage reads class maps"),
        ({"stage0_probes": feature_offsets(-1, 0, 0)}, "feature map outside"),
        ({"stage0_probes": feature_offsets(1, BORDER + 1, 0)}, "farther"),
        ({"stage0_probes": feature_offsets(1, 0, -32768)}, "farther"),
        ({"stage0_probes": feature_offsets(1, 0, 0)[:4]}, "probes must be"),
        ({"stage0_thresholds": np.zeros((5, 8))}, "thresholds must be uint8"),
        ({"stage0_leaves": np.zeros((5, 255, 3), np.int8)}, "leaves must be"),
        ({"stage0_leaves": np.array([{"pickled": 1}])}, "allow_pickle"),
        ({"low_texture_frames": np.zeros((3, 4), np.float32)}, "low_texture_frames must be"),
        ({"low_texture_colours": np.zeros((8, 8, 8), bool)}, "low_texture_colours must be"),
        ({"low_texture_frames": np.full((1, 6), np.nan, np.float32)}, "must hold numbers"),
        ({"fingerprints": np.zeros((4, 8), np.uint8)}, "fingerprints must be"),
        ({"padding": np.broadcast_to(np.uint8(0), 257 << 20)}, "unpacks to more"),
        (
            {
                "stage0_probes": np.zeros((300, 8, 2, 3), np.int16),
                "stage0_thresholds": np.zeros((300, 8), np.uint8),
                "stage0_leaves": np.full((300, 256, 3), -128, np.int8),
            },
            "16-bit score",
        ),
    ],
)
def test_arrays_that_a_kernel_could_not_trust_are_refused(path, arrays, cause):
    rewrite(path, **arrays)
    with pytest.raises(InputError, match=cause):
        load_model(path)


def test_a_damaged_file_is_refused_or_gives_the_same_mask(rng, path):
    intact, frame, refused = path.read_bytes(), blocky_frame(rng, 30, 40), 0
    mask = Segmenter(load_model(path)).segment(frame).mask
    for place in rng.integers(len(intact), size=100):
        for damaged in intact[:place], intact[:place] + rng.bytes(1) + intact[place + 1 :]:
            path.write_bytes(damaged)
            try:
                assert np.array_equal(Segmenter(load_model(path)).segment(frame).mask, mask)
            except InputError as error:
                refused += path.name in str(error)
    assert refused > 180


def test_a_missing_model_is_named_with_the_bundled_ones():
    with pytest.raises(InputError, match=r"'stret'.*street"):
        load_model("stret")


def test_street_is_small_and_states_its_terms():
    street = load_model("street")
    names = "sky building pole road sidewalk tree sign fence car pedestrian bicyclist"
    assert [each.name for each in street.classes] == names.split()
    assert "CC BY-NC" in street.notes
    assert find_model("street").stat().st_size < 12e6


@pytest.mark.parametrize("method", ["boosted", "quadtree", "context"])
def test_a_file_of_version_1_gives_the_masks_that_it_always_has(method):
    """The fixtures are never written again: a change that fails here needs a new version."""
    folder = Path(__file__).parents[1] / "fixtures"
    model, frame = load_model(folder / f"v1-{method}.npz"), cv2.imread(str(folder / "frame.png"))
    results = AnytimeSegmenter(model).refine(frame) if model.refinements else []
    *_, result = list(results) or [Segmenter(model).segment(frame)]
    expected = cv2.imread(str(folder / f"v1-{method}.png"), cv2.IMREAD_UNCHANGED).astype(int)
    assert (abs(np.hstack([result.mask * 40, result.confidence]) - expected) <= 1).mean() > 0.999


def test_a_file_of_version_2_keeps_its_low_texture_samples():
    folder = Path(__file__).parents[1] / "fixtures"
    model, frame = load_model(folder / "v2-boosted.npz"), cv2.imread(str(folder / "v2-frame.png"))
    assert model.low_texture.colours[1, 5, 5, 5]
    assert Segmenter(replace(model, low_texture=LowTexture())).segment(frame).blind_share == 1
    expected = cv2.imread(str(folder / "v2-boosted.png"), cv2.IMREAD_UNCHANGED)
    assert (Segmenter(model).segment(frame).mask * 40 == expected).mean() > 0.999


def test_a_file_of_version_2_keeps_its_scale_and_local_stages():
    folder = Path(__file__).parents[1] / "fixtures"
    model, frame = load_model(folder / "v2-overhead.npz"), cv2.imread(str(folder / "frame.png"))
    assert (model.view, model.framing.scale, model.forest.is_local) == ("overhead", 0.75, True)
    expected = cv2.imread(str(folder / "v2-overhead.png"), cv2.IMREAD_UNCHANGED)
    assert (AnytimeSegmenter(model).best_result(frame).mask * 40 == expected).mean() > 0.999


def test_a_small_model_that_would_need_vast_memory_is_refused(rng):
    for model in random_model(rng, 255), random_deep_model(rng, "context", 255):
        with pytest.raises(InputError, match="MB to run"):
            replace(model, grid=Grid(512, 512))


def test_a_file_of_version_2_keeps_its_costs_and_fingerprints():
    folder = Path(__file__).parents[1] / "fixtures"
    model, frame = load_model(folder / "v2-costs.npz"), cv2.imread(str(folder / "frame.png"))
    assert list(model.costs.values()) == [30, "upright"]
    assert have_duplicates(fingerprint([frame, frame[40:, 40:]]), model.fingerprints).tolist() == [
        True,
        False,
    ]
