"""The network's features on disk, so that it sees each image only once."""

import hashlib
from contextlib import suppress

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.files import replacing, user_cache
from rfseg_ros.training.teacher.network import Network, PretrainedNetwork

MOST_BYTES = 4 * 10**9


class FeatureCache:
    """Past `MOST_BYTES`, the features that were used longest ago are deleted."""

    def __init__(self, network: Network) -> None:
        self._network, self._folder = network, user_cache() / "features"
        # A picture can be roughly restored from its features.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def __call__(self, image: Array) -> Array:
        """float32 [rows, columns, channels]"""
        key = self._network.checksum + repr(image.shape).encode() + image.tobytes()
        path = self._folder / f"{hashlib.sha256(key).hexdigest()}.npy"
        try:
            features = np.load(path)
            path.touch()
        except (OSError, ValueError, EOFError):  # missing or damaged
            features = self._network(image)
            self._make_room(features.nbytes)
            with replacing(path) as draft:
                np.save(draft, features)
        return features.astype(np.float32, order="C")

    def _make_room(self, needed: int) -> None:
        with suppress(FileNotFoundError):  # another training is doing the same
            files = [(path.stat(), path) for path in self._folder.glob("*.npy")]
            for status, path in sorted(files, key=lambda each: -each[0].st_mtime_ns):
                needed += status.st_size
                if needed > MOST_BYTES:
                    path.unlink()


def load_features(teacher: str) -> FeatureCache:
    return FeatureCache(PretrainedNetwork(teacher))
