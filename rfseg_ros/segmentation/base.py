"""What both segmenters share."""

from abc import ABC, abstractmethod

import numpy as np

from rfseg_ros.forests.model import Model


class BaseSegmenter(ABC):
    def __init__(self, model: Model) -> None:
        self.model = model
        # Once glibc has freed a block this large, it keeps smaller ones for the next frame.
        np.empty(16 << 20, np.uint8)

    @abstractmethod
    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame does not wait for that."""
