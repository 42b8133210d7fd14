"""The frozen network. Nothing else imports torch."""

import hashlib
import json
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.errors import InputError

PATCHES = 1200  # of an image; the time grows faster than their number
_USUAL_PATCH = 32  # pixels: the stride of a convolutional network
_FILES = ["config.json", "preprocessor_config.json", "model.safetensors"]


class Network(Protocol):
    checksum: bytes  # of all that its features depend on, besides the image

    def __call__(self, image: Array) -> Array:
        """float16 [rows, columns, channels]: the features of each patch of a BGR image."""


class PretrainedNetwork:
    """A model of the Hugging Face hub, by its name or from a local folder."""

    def __init__(self, name: str) -> None:
        import torch
        import transformers
        from huggingface_hub import snapshot_download

        folder = Path(name)
        if not folder.is_dir() and (folder.exists() or name.startswith((".", "/", "~"))):
            raise InputError(f"the teacher {name} is not a folder")
        try:
            if not folder.is_dir():
                folder = Path(snapshot_download(name, allow_patterns=_FILES))
            transformers.logging.set_verbosity_error()
            transformers.logging.disable_progress_bar()
            processing = json.loads((folder / "preprocessor_config.json").read_bytes())
            # Weights in any other format are pickles, which are code too.
            model = transformers.AutoModel.from_pretrained(
                folder, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
            )
        except Exception as error:  # the hub, HTTP and safetensors each raise several kinds
            raise InputError(
                f"cannot load the teacher {name} ({_first_sentence(error)}); check its name and"
                f" the network connection, or give --teacher a folder with {', '.join(_FILES)}"
            ) from error
        self._name = name
        self._mean = np.array(processing.get("image_mean", 0), np.float32)
        self._deviation = np.array(processing.get("image_std", 1), np.float32)
        self._patch = getattr(model.config, "patch_size", _USUAL_PATCH)
        checksum = hashlib.sha256(repr((PATCHES, self._mean, self._deviation)).encode())
        for weights in model.state_dict().values():
            checksum.update(weights.numpy().tobytes())
        self.checksum = checksum.digest()
        self._model = model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")

    def __call__(self, image: Array) -> Array:
        scale = (PATCHES / (image.shape[0] * image.shape[1])) ** 0.5
        rows, columns = (max(round(side * scale), 1) for side in image.shape[:2])
        try:
            size = columns * self._patch, rows * self._patch
            rgb = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)[..., ::-1]
            output = self._run((rgb.astype(np.float32) / 255 - self._mean) / self._deviation)
            if output.ndim == 3:  # a convolutional network's maps
                return np.moveaxis(output, 0, -1)
            # The class token and any registers come before the patches.
            return output[-rows * columns :].reshape(rows, columns, output.shape[1])
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"the teacher {self._name} gives no features for an image's patches"
                f" ({_first_sentence(error)})"
            ) from error

    def _run(self, pixels: Array) -> Any:
        import torch

        batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self._model.device)
        with torch.inference_mode():
            output = self._model(pixel_values=batch, interpolate_pos_encoding=True)
        return output.last_hidden_state[0].half().cpu().numpy()


def _first_sentence(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0]
