"""The YAML file that ROS's camera_calibration writes."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import yaml

from rfseg_ros.errors import InputError


def read_camera_info(path: Path) -> Any:
    """With the fields of a sensor_msgs/CameraInfo."""
    try:
        content = yaml.safe_load(path.read_bytes())
        return SimpleNamespace(
            width=int(content["image_width"]),
            height=int(content["image_height"]),
            k=np.array(content["camera_matrix"]["data"], float).reshape(9),
            p=np.array(content["projection_matrix"]["data"], float).reshape(12),
            d=np.array(content["distortion_coefficients"]["data"], float).ravel(),
            distortion_model=str(content.get("distortion_model", "plumb_bob")),
            binning_x=0,
            binning_y=0,
            roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
        )
    except (KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not as camera_calibration writes it: {cause}") from None
