"""Draw a frame from above, with a metre grid and its ground costs, to check a camera's mounting.

examples: rfseg ground my_bag -o view.jpg --camera-mount 0.2 0 0.8 0 0.25 0
          rfseg ground photo.jpg -o view.jpg --camera-mount 0 0 1.6 0 0 0 --calibration ost.yaml

If the mounting is right, parallel edges are parallel in the picture, and lengths match the grid.
"""

import math
from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from rfseg_ros.cli import common
from rfseg_ros.errors import InputError
from rfseg_ros.setting_types import Setting
from rfseg_ros.settings import DEFAULT_MODEL, GridSettings, IgnoreSettings, MountSettings

if TYPE_CHECKING:
    from rfseg_ros import Intrinsics
    from rfseg_ros.recordings.recording import Recording

_FRAME = Setting("frame", 0, "the number of the frame to draw (default: 0)", limits=(0, 10**9))
_FOV = Setting("fov", 0.0, "or guess it from the horizontal field of view, in degrees", (10, 170))


def configure(parser: ArgumentParser) -> None:
    common.add_recording(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .jpg file")
    parser.add_argument(
        "--camera-mount",
        nargs="+",
        required=True,
        metavar="N",
        help="x y z roll pitch yaw from the ground below the robot, in metres and radians",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--calibration", type=Path, help="camera_calibration's .yaml file (default: a bag's own)"
    )
    source.add_argument("--fov", type=float, help=_FOV.description)
    parser.add_argument("--rectified", action="store_true", help="the images are rectified")
    parser.add_argument("--frame", type=int, default=_FRAME.default, help=_FRAME.description)
    parser.add_argument("--model", default=DEFAULT_MODEL, help=common.MODEL_HELP)
    parser.add_argument("--overwrite", action="store_true", help="replace existing output")
    common.add_settings(parser, IgnoreSettings, GridSettings)


def run(arguments: Namespace) -> None:
    from rfseg_ros import GroundMapper, camera_mount, load_model
    from rfseg_ros.ground.birds_eye import BirdsEye
    from rfseg_ros.images.drawing import Palette, side_by_side
    from rfseg_ros.images.files import write_image
    from rfseg_ros.images.ignore_mask import IgnoreMask
    from rfseg_ros.segmentation.choice import choose_segmenters

    _FRAME.check(arguments.frame)
    values = MountSettings(" ".join(arguments.camera_mount)).mount_values()
    if not values:
        raise InputError("--camera-mount needs six numbers")
    mount, recording = camera_mount(*values), common.open_recording(arguments)
    recording.check_outputs(arguments.output)
    common.check_output_file(arguments.output, [".jpg", ".jpeg"], arguments.overwrite)
    model, ignored = load_model(arguments.model), IgnoreMask(arguments.ignore_mask)
    mapper = GroundMapper(
        model, ignored=ignored.where, **common.chosen_settings(arguments, GridSettings)
    )
    recording.checks.model_in_colour = model.in_colour
    if not (entry := next(islice(recording.entries(), arguments.frame, None), None)):
        raise InputError(f"{recording.path} has no frame {arguments.frame}")
    [(_, (frame, (height, width)))] = recording.read([entry])
    intrinsics = _intrinsics(arguments, recording, height, width)

    common.state_terms(arguments.model, model)
    [segmenter] = choose_segmenters(model, "quickest", ignored=ignored.where)
    result = segmenter.best_result(frame)
    mask, palette = ignored.unlabel(result.mask), Palette(model.classes)
    grid = mapper.update(mask, result.confidence, intrinsics, mount)
    overlay = palette.with_legend(palette.overlay(frame, mask))
    view = BirdsEye.around_view(grid)
    from_above = view.draw_frame(frame, intrinsics, mount, grid.robot)
    pictures = (
        overlay,
        from_above,
        view.draw_costs(grid.costs, grid.origin, grid.resolution, grid.robot),
    )
    write_image(arguments.output, side_by_side(pictures))
    print(f"Wrote {arguments.output}: white is free, orange costly, red lethal and grey unknown")


def _intrinsics(
    arguments: Namespace, recording: "Recording", height: int, width: int
) -> "Intrinsics":
    from rfseg_ros import Intrinsics
    from rfseg_ros.ground.calibration_file import read_camera_info

    if arguments.fov is not None:
        _FOV.check(arguments.fov)
        focal = width / 2 / math.tan(math.radians(arguments.fov) / 2)
        matrix = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        return Intrinsics.of(width, height, matrix)
    path = arguments.calibration
    if not (info := read_camera_info(path) if path else recording.camera_info()):
        raise InputError(f"{recording.path} has no CameraInfo; pass --calibration or --fov")
    return Intrinsics.from_camera_info(
        info, height, width, arguments.rectified or recording.is_rectified
    )
