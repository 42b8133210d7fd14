"""Score the ground mapper against KITTI's own calibration, draw a drive's map, and time it.

usage: python bench/ground.py KITTI_ROAD KITTI_DRIVE PICTURE
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rfseg_ros.process import run_program

RANGE, CAMERA_HEIGHT = 20.0, 1.65  # metres
TIMED_FRAMES = 300


def road_frames(folder: Path) -> Iterator[tuple[Any, ...]]:
    """Each image, its true road, its intrinsics and mount, and KITTI's ground-to-pixel matrix."""
    import numpy as np

    from rfseg_ros import Intrinsics
    from rfseg_ros.datasets.dataset import open_dataset

    dataset = open_dataset(folder)
    # KITTI's road frame has x to the right, y down and z ahead.
    to_ros = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    for name, (image, labels) in zip(dataset.names, dataset, strict=True):
        lines = (folder / "calib" / name).with_suffix(".txt").read_text().strip().splitlines()
        values = {line.split(":")[0]: np.array(line.split()[1:], float) for line in lines}
        projection, rectifying, to_road = values["P2"].reshape(3, 4), np.eye(4), np.eye(4)
        rectifying[:3, :3], to_road[:3] = (
            values["R0_rect"].reshape(3, 3),
            values["Tr_cam_to_road"].reshape(3, 4),
        )
        offset = np.eye(4)
        offset[:3, 3] = np.linalg.solve(projection[:, :3], projection[:, 3])
        mount = to_ros @ to_road @ np.linalg.inv(offset @ rectifying)
        intrinsics = Intrinsics.of(labels.shape[1], len(labels), projection[:, :3])
        homography = (projection @ rectifying @ np.linalg.inv(to_road))[:, [0, 2, 3]]
        yield image, labels == 1, intrinsics, mount, homography


def overlaps(folder: Path) -> dict[str, float]:
    """The IoU of free cells with those whose centre KITTI projects onto the true road."""
    import numpy as np

    from rfseg_ros import GroundMapper, Segmenter, load_model

    model = load_model("street")
    names = [each.name for each in model.classes]
    mapper, segmenter = GroundMapper(model, max_range=RANGE), Segmenter(model, propagation=False)
    centres = (np.arange(mapper.settings.side) + 0.5) * mapper.settings.resolution - RANGE
    left, ahead = np.meshgrid(centres, centres, indexing="ij")
    in_range, counts = (np.hypot(ahead, left) < RANGE) & (ahead > 0), np.zeros((2, 2))
    for image, road, intrinsics, mount, homography in road_frames(folder):
        u, v, depth = np.tensordot(homography, [-left, ahead, np.ones_like(left)], 1)
        columns, rows = (np.rint(each / depth).astype(int) for each in (u, v))
        seen = (
            in_range
            & (depth > 0)
            & (columns >= 0)
            & (columns < road.shape[1])
            & (rows >= 0)
            & (rows < len(road))
        )
        expected = seen & road[rows * seen, columns * seen]
        true_mask = np.where(road, names.index("road"), names.index("building")).astype(np.uint8)
        result = segmenter.segment(image)
        inputs = (true_mask, np.full_like(true_mask, 255)), (result.mask, result.confidence)
        for count, (mask, confidence) in zip(counts, inputs, strict=True):
            free = in_range & (mapper.update(mask, confidence, intrinsics, mount).costs == 0)
            count += (free & expected).sum(), (free | expected).sum()
    return dict(
        zip(["true masks", "street's masks"], 100 * counts[:, 0] / counts[:, 1], strict=True)
    )


def draw_drive(folder: Path, picture: Path) -> None:
    """Two maps of the drive: from street's masks, and with white paint as the costly class."""
    import numpy as np

    from rfseg_ros import GroundMapper, Intrinsics, Segmenter, camera_mount, load_model
    from rfseg_ros.ground.birds_eye import BirdsEye
    from rfseg_ros.images.drawing import side_by_side
    from rfseg_ros.images.files import write_image
    from rfseg_ros.recordings.opening import open_recording

    model, mount = load_model("street"), camera_mount(0, 0, CAMERA_HEIGHT, 0, 0, 0)
    names, segmenter = [each.name for each in model.classes], Segmenter(model)
    mappers = [GroundMapper(model, max_range=2 * RANGE) for _ in range(2)]
    matrix = np.loadtxt(folder / "calib.txt")[0].reshape(3, 4)[:, :3]
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 3, 4)
    for number, frame in enumerate(open_recording(folder / "images")):
        robot = mount @ np.vstack([poses[number], [0, 0, 0, 1]]) @ np.linalg.inv(mount)
        result, intrinsics = (
            segmenter.segment(frame),
            Intrinsics.of(frame.shape[1], len(frame), matrix),
        )
        is_paint = frame[..., 0] > 1.5 * np.median(frame[len(frame) * 2 // 3 :])
        paint = np.where(is_paint, names.index("sidewalk"), names.index("road")).astype(np.uint8)
        inputs = (result.mask, result.confidence), (paint, np.full_like(paint, 255))
        grids = [
            mapper.update(*images, intrinsics, mount, robot, number / 10)
            for mapper, images in zip(mappers, inputs, strict=True)
        ]
    view = BirdsEye(-5, -45, 50)
    write_image(picture, side_by_side([view.draw_costs(*grid[:4]) for grid in grids]))


def time_updates(folder: Path) -> None:
    import cv2
    import numpy as np

    from rfseg_ros import GroundMapper, Intrinsics, Segmenter, camera_mount, load_model
    from rfseg_ros.ground.poses import from_angles

    model, image = load_model("street"), next(road_frames(folder))[0]
    views = {
        "ahead": (1.0, 0.3, 0.8, ""),
        "ahead, fisheye": (1.0, 0.3, 0.3, "equidistant"),
        "down": (20.0, np.pi / 2, 0.6, ""),
    }
    for name, (height, pitch, focal, distortion) in views.items():
        for width, reach in (640, 10.0), (1920, 10.0), (640, 31.6):
            result = Segmenter(model).segment(cv2.resize(image, (width, width * 3 // 4)))
            matrix = [[focal * width, 0, width / 2], [0, focal * width, width * 3 / 8], [0, 0, 1]]
            intrinsics = Intrinsics.of(width, width * 3 // 4, matrix, [-0.02, 0.001], distortion)
            mapper, mount = (
                GroundMapper(model, max_range=reach),
                camera_mount(0, 0, height, 0, pitch, 0),
            )
            seconds = []
            for step in range(TIMED_FRAMES):
                pose = from_angles(step / 20, 0, 0, 0.02 * np.sin(step), 0, step / 50)
                start = time.perf_counter()
                grid = mapper.update(
                    result.mask, result.confidence, intrinsics, mount, pose, step / 30
                )
                updated = time.perf_counter()
                grid.scan()
                seconds.append((updated - start, time.perf_counter() - updated))
            update, scan = 1e3 * np.median(seconds, axis=0)
            print(
                f"{name}, {width} pixels wide, {mapper.settings.side} cells a side:"
                f" {update:.2f} ms, and {scan:.2f} for a scan"
            )


def main() -> None:
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    road, drive, picture = map(Path, sys.argv[1:])
    for name, overlap in overlaps(road).items():
        print(f"free space from {name}: {overlap:.1f} IoU")
    draw_drive(drive, picture)
    time_updates(road)


if __name__ == "__main__":
    sys.exit(run_program("ground", main))
