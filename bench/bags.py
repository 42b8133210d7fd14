"""Time `rfseg segment` on a bag, beside only reading, decoding and writing the same frames.

usage: python bench/bags.py FRAMES

FRAMES is any recording. It is looped into raw and JPEG bags.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from rfseg_ros.process import run_program

BAGS = ("raw", 2000), ("JPEG", 300), ("JPEG", 3000)  # long, so that starting up hardly counts
OUTPUTS = "masks", "overlay.mp4", "masks.mcap"


def make_bag(source: Path, path: Path, length: int, as_jpeg: bool) -> None:
    import cv2
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    from rfseg_ros.recordings.opening import open_recording

    store, kind = get_typestore(Stores.ROS2_JAZZY), f"sensor_msgs/msg/{'Compressed' * as_jpeg}Image"
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        camera = bag.add_connection("/image", kind, typestore=store)
        for number, frame in enumerate(islice(cycle(open_recording(source)), length)):
            stamp, (height, width, _) = 10**9 + number * 10**9 // 15, frame.shape
            when = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            raw = height, width, "bgr8", 0, 3 * width, frame.ravel()
            fields = ("jpeg", cv2.imencode(".jpg", frame)[1].ravel()) if as_jpeg else raw
            message = store.types[kind](store.types["std_msgs/msg/Header"](when, ""), *fields)
            bag.write(camera, stamp, store.serialize_cdr(message, kind))


def copy(bag: Path, output: Path) -> None:
    """The command's own reading and writing. It writes the first frame's mask each time."""
    from rfseg_ros import Segmenter, load_model
    from rfseg_ros.images.files import write_image
    from rfseg_ros.recordings.bag_writer import writing_bag
    from rfseg_ros.recordings.opening import open_recording
    from rfseg_ros.recordings.recording import RecordedFrame
    from rfseg_ros.recordings.video_writer import write_video

    def entries() -> Iterator[RecordedFrame]:
        return (entry for entry, _ in recording.read(recording.entries()))

    recording = open_recording(bag)
    result = Segmenter(load_model("street")).segment(next(iter(recording)))
    if output.suffix == ".mp4":
        write_video(output, recording, recording.rate)
    elif output.suffix == ".mcap":
        with writing_bag(output) as writer:
            for entry in entries():
                writer.write_image("/mask", entry, result.mask)
                writer.write_image("/confidence", entry, result.confidence)
    else:
        output.mkdir()
        for entry in entries():
            write_image(output / f"{entry.name}.png", result.mask)


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start, quiet = time.monotonic(), subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1e3


def compare(source: str) -> None:
    for kind, length in BAGS:
        with TemporaryDirectory() as scratch:
            run(__file__, "make", source, bag := Path(scratch, "bag"), length, kind)
            for output in OUTPUTS:
                ours, peak = run("-m", "rfseg_ros", "segment", bag, "-o", Path(scratch, output))
                floor, _ = run(__file__, "copy", bag, Path(scratch, f"copied-{output}"))
                print(
                    f"{length} {kind} frames to {output}: {length / ours:.0f} a second,"
                    f" {floor / ours:.2f} of copying's, {peak:.0f} MB",
                    flush=True,
                )


def main() -> None:
    match sys.argv[1:]:
        case ["make", source, path, length, kind]:
            make_bag(Path(source), Path(path), int(length), kind == "JPEG")
        case ["copy", bag, output]:
            copy(Path(bag), Path(output))
        case [source]:
            compare(source)
        case _:
            raise SystemExit(__doc__)


if __name__ == "__main__":
    sys.exit(run_program("bags", main))
