"""`rfseg demo` without an input: a simulated vehicle drives a course."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.cli import common
from rfseg_ros.cli.scores import describe_accuracy
from rfseg_ros.datasets.synthetic_course import CLASSES, HEIGHT, WIDTH, SyntheticCourse
from rfseg_ros.errors import InputError
from rfseg_ros.evaluation.metrics import score_masks
from rfseg_ros.forests.model_file import load_model
from rfseg_ros.ground.birds_eye import BirdsEye
from rfseg_ros.ground.poses import from_angles
from rfseg_ros.images.drawing import Palette, montage
from rfseg_ros.images.files import write_image
from rfseg_ros.progress import with_bar
from rfseg_ros.recordings.video_writer import write_video
from rfseg_ros.ros.harness.closed_loop import TRAINING_SEEDS, run_courses, train_for_courses
from rfseg_ros.ros.harness.records import BEST, MASK
from rfseg_ros.ros.harness.track import PERIOD, Answers, Drive, Step, Track

_SEED = 100
_CAPTIONS = {MASK: "real-time mask", BEST: "anytime mask"}
_MAP_WIDTH, _MAP_BEHIND = 14.0, 3.5  # metres


def drive(model: str | None, frames: int | None, scratch: Path, picture: Path, video: Path) -> None:
    print("The scene is rendered, and far easier than a real road. Give an input to use yours.")
    if not model:
        print(f"Training on a frame from each of {len(TRAINING_SEEDS)} other courses")
        model = train_for_courses(scratch, with_bar)
    common.state_terms(model, loaded := load_model(model))
    if not loaded.costs:
        raise InputError(
            f"{model} has no ground costs to drive by; give an input, or train --costs"
        )
    print("Driving, steered only by ground/grid and odom")
    plan = Drive([_SEED], keep_answers=True)
    [track] = run_courses(model, plan._replace(frames=frames or plan.frames), scratch)
    print(
        f"Course {track.outcome} after {len(track.steps) * PERIOD:.1f} simulated seconds,"
        f" with a least clearance of {track.clearance:.2f} m"
    )
    if loaded.classes == CLASSES:
        _score(track)
    _draw(track, Palette(loaded.classes), picture, video)
    if track.outcome == "collided":
        raise InputError(f"the vehicle hit an obstacle; look at {video}")


def _views(track: Track) -> Iterator[tuple[Array, Array, Step, Answers]]:
    scene = SyntheticCourse(track.course)
    for step, answers in track.answered():
        yield *scene.frame(step.x, step.y, step.heading), step, answers


def _score(track: Track) -> None:
    views = [(labels, answers.masks) for _, labels, _, answers in _views(track)]
    for topic in views[0][1]:
        scores = score_masks(((labels, masks[topic]) for labels, masks in views), CLASSES)
        print(f"{topic} on the rendered frames: {describe_accuracy(scores)}")


def _draw(track: Track, palette: Palette, picture: Path, video: Path) -> None:
    def tiles(frame: Array, _: Array, step: Step, answers: Answers) -> Array:
        masks = {_CAPTIONS[topic]: palette.colour(mask) for topic, mask in answers.masks.items()}
        return montage({"camera": frame, **masks, "cost map": _draw_map(step, answers)})

    write_video(video, (tiles(*view) for view in _views(track)), 1 / PERIOD)
    # The picture is of the approach to the third obstacle, when the map has some past to show.
    place = track.course.obstacles[2].base[0, 0] - 3
    number = np.argmin([abs(step.x - place) for step in track.steps if step.is_answered])
    write_image(picture, tiles(*next(islice(_views(track), int(number), None))))


def _draw_map(step: Step, answers: Answers) -> Array:
    """In the shape of the camera's frames."""
    view = BirdsEye(step.x - _MAP_BEHIND, step.y - _MAP_WIDTH / 2, _MAP_WIDTH)
    robot = from_angles(step.x, step.y, 0, 0, 0, step.heading)
    square = view.draw_costs(answers.costs, answers.corner, answers.resolution, robot)
    return square[-view.side * HEIGHT // WIDTH :]
