"""`rfseg demo --scene flight`: a simulated aircraft looks for a place to land."""

from itertools import islice
from pathlib import Path

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.cli import common
from rfseg_ros.cli.scores import describe_accuracy
from rfseg_ros.datasets.synthetic_fields import CLASSES, LAND, countryside
from rfseg_ros.errors import InputError
from rfseg_ros.evaluation.metrics import score_masks
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.ground.birds_eye import BirdsEye
from rfseg_ros.ground.landing import Site
from rfseg_ros.ground.poses import from_angles
from rfseg_ros.images.drawing import Palette, montage
from rfseg_ros.images.files import write_image
from rfseg_ros.progress import with_bar
from rfseg_ros.recordings.video_writer import write_video
from rfseg_ros.ros.harness.closed_loop import run_flights, train_for_flights
from rfseg_ros.ros.harness.flight import PERIOD, SIZE, Flight, FlightLog, extent_of, labels_under
from rfseg_ros.ros.harness.records import MASK
from rfseg_ros.ros.harness.track import Answers

_SEED, _SIDE, _FRAMES = 100, 2000, 120


def fly(model: str | None, frames: int | None, scratch: Path, picture: Path, video: Path) -> None:
    print("The scene is generated, and far easier than real ground.")
    if not model:
        print("Training on other generated scenes")
        model = train_for_flights(scratch, with_bar)
    common.state_terms(model, loaded := load_model(model))
    if not loaded.costs:
        raise InputError(f"{model} has no ground costs to land by; train it with --costs")
    print("Flying with changing heading and height")
    ground, labels = countryside(_SEED, _SIDE)
    flight = Flight(_SEED, frames or _FRAMES, extent_of(ground))
    [log] = run_flights(model, ground, [flight], scratch)
    if not (sites := [site for _, _, site in log.answered()]):
        raise InputError("ground_node answered no frame")
    found = list(filter(None, sites))
    print(f"A landing site was announced for {len(found)} of {flight.frames} frames")
    if last := sites[-1]:
        print(
            f"The last is at x {last.x:.1f} m, y {last.y:.1f} m, with {last.radius:.1f} m of room"
        )
    if loaded.classes == CLASSES:
        _score(log, found, labels)
    palette = Palette(loaded.classes)

    def tiles(number: int, answers: Answers, site: Site | None) -> Array:
        return montage(
            {
                "camera": flight.frame(ground, number),
                "real-time mask": palette.colour(answers.masks[MASK]),
                "cost map and landing site": _draw_map(flight.pose(number), answers, site),
            }
        )

    write_video(video, (tiles(*each) for each in log.answered()), 1 / PERIOD)
    write_image(picture, tiles(*next(islice(log.answered(), len(sites) - 1, None))))


def _score(log: FlightLog, sites: list[Site], labels: Array) -> None:
    pairs = ((log.flight.frame(labels, at), each.masks[MASK]) for at, each, _ in log.answered())
    print(f"{MASK} on the generated frames: {describe_accuracy(score_masks(pairs, CLASSES))}")
    if sites:
        under = np.concatenate([labels_under(site, labels) for site in sites])
        print(f"{np.mean(under == LAND):.1%} of the announced circles' area is truly land")


def _draw_map(pose: tuple[float, ...], answers: Answers, site: Site | None) -> Array:
    """The whole grid, in the shape of the camera's frames."""
    x, y = answers.corner
    view = BirdsEye(x, y, len(answers.costs) * answers.resolution)
    square = view.draw_costs(answers.costs, answers.corner, answers.resolution, from_angles(*pose))
    if site:
        view.draw_site(square, site)
    spare = view.side * (SIZE[0] - SIZE[1]) // SIZE[1] // 2
    return np.pad(square, [(0, 0), (spare, spare), (0, 0)], constant_values=255)
