"""The real network, which `make test TEACHER=1` installs and downloads."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

if not os.environ.get("TEACHER"):
    pytest.skip("TEACHER=1 is not set", allow_module_level=True)

import torch
import transformers

from rfseg_ros import InputError, evaluate, train
from rfseg_ros.datasets.synthetic_street import CLASSES
from rfseg_ros.datasets.writing import write_dataset
from rfseg_ros.settings import DEFAULT_TEACHER
from rfseg_ros.training.teacher import network
from rfseg_ros.training.teacher.network import PretrainedNetwork

VIT = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


@pytest.fixture(autouse=True)
def few_patches(monkeypatch):
    monkeypatch.setattr(network, "PATCHES", 192)
    torch.set_num_threads(1)


def save(folder, config):
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.5, 0.5, 0.5]}')
    return str(folder)


def test_the_default_teacher_turns_dots_into_a_better_model(drive, tmp_path, rng, user_cache):
    pairs = [drive.frame(distance) for distance in range(0, 400, 50)]
    for number, (_, labels) in enumerate(pairs):
        labels[rng.random(labels.shape) > (0.01 if number < 2 else 0)] = 255
    write_dataset(tmp_path / "field", CLASSES, pairs, ".png")
    drive.save(tmp_path / "test", range(500, 700, 50))
    options = {"holdout": False, "stages": 2, "trees": 16}
    taught = train(tmp_path / "field", unlabelled=[], **options)
    alone = train(tmp_path / "field", **options)
    assert f"6 model-labelled frames; their teacher was {DEFAULT_TEACHER}." in taught.model.notes
    scores = [evaluate(each.model, tmp_path / "test")["global"] for each in (taught, alone)]
    assert scores[0] > max(scores[1], 85)


@pytest.mark.parametrize(
    "config",
    [
        lambda: transformers.ViTConfig(**VIT),
        lambda: transformers.Dinov2WithRegistersConfig(**VIT),
        lambda: transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4),
    ],
)
def test_a_folder_gives_features_that_lie_where_the_image_changed(tmp_path, config):
    torch.manual_seed(0)
    loaded = PretrainedNetwork(save(tmp_path / "first", config()))
    image = np.zeros((120, 160, 3), np.uint8)
    before = loaded(image).astype(float)
    image[20:30, 110:120] = 255
    change = abs(loaded(image) - before).sum(axis=2)
    assert change.shape == (12, 16)
    assert np.unravel_index(change.argmax(), change.shape) == pytest.approx((2, 11), abs=1)
    assert PretrainedNetwork(str(tmp_path / "first")).checksum == loaded.checksum
    assert PretrainedNetwork(save(tmp_path / "second", config())).checksum != loaded.checksum


def test_neither_a_models_code_nor_its_pickles_are_run(tmp_path):
    name = save(tmp_path, transformers.ViTConfig(**VIT))
    (tmp_path / "model.safetensors").rename(tmp_path / "aside")
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors found"):
        PretrainedNetwork(name)
    (tmp_path / "aside").rename(tmp_path / "model.safetensors")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="custom code"):
        PretrainedNetwork(name)
    assert not (tmp_path / "ran").exists()


def test_a_path_is_not_taken_for_a_name_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        PretrainedNetwork(str(tmp_path / "misspelt"))


def test_a_network_that_is_not_for_images_is_refused(tmp_path):
    loaded = PretrainedNetwork(save(tmp_path, transformers.BertConfig(vocab_size=4, **VIT)))
    with pytest.raises(InputError, match="gives no features"):
        loaded(np.zeros((8, 8, 3), np.uint8))


def test_without_a_connection_one_line_says_what_to_do(dataset, tmp_path):
    command = ["train", dataset, "-o", tmp_path / "model.npz", "--unlabelled"]
    process = subprocess.run(
        [sys.executable, "-m", "rfseg_ros", *command],
        env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    [line] = process.stderr.splitlines()
    assert process.returncode == 1
    assert f"cannot load the teacher {DEFAULT_TEACHER}" in line
    assert "give --teacher a folder" in line
