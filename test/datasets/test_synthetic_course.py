import cv2
import numpy as np
import pytest

from rfseg_ros import Segmenter, camera_mount
from rfseg_ros.datasets.course import Course, Solid
from rfseg_ros.datasets.synthetic_course import (
    BUSH,
    HEIGHT,
    MATRIX,
    MOUNT,
    OBSTACLE,
    ROAD,
    SKY,
    VERGE,
    WIDTH,
    SyntheticCourse,
    examples,
)
from rfseg_ros.ground.poses import from_angles


def to_pixels(points, pose):
    """By the ground mapper's conventions. Points behind the camera are left out."""
    x, y, heading = pose
    camera = from_angles(x, y, 0, 0, 0, heading) @ camera_mount(*MOUNT)
    optical = (points - camera[:3, 3]) @ camera[:3, :3]
    is_ahead = optical[:, 2] > 0.05
    return ((optical / optical[:, 2:]) @ MATRIX.T)[is_ahead, :2], is_ahead


@pytest.mark.parametrize("seed", range(100, 106))
def test_an_obstacle_covers_the_hull_of_its_projected_corners(seed):
    course = Course(seed)
    course.obstacles, course.bushes = [obstacle := course.obstacles[0]], []
    pose = course.pose(2.5, 0.4)
    _, labels = SyntheticCourse(course).frame(*pose)
    hull = cv2.convexHull(np.float32(to_pixels(np.vstack(obstacle), pose)[0]))
    inside = np.array(
        [[cv2.pointPolygonTest(hull, (u, v), True) for u in range(WIDTH)] for v in range(HEIGHT)]
    )
    assert np.count_nonzero(inside > 0) > 300
    assert ((labels == OBSTACLE) == (inside > 0))[abs(inside) > 0.01].all()


@pytest.mark.parametrize("seed", range(100, 106))
def test_the_ground_has_the_labels_of_the_course(seed, rng):
    course = Course(seed)
    x, y, heading = course.pose(rng.uniform(0, 25), rng.uniform(-2, 2))
    pose = x, y, heading + rng.uniform(-0.5, 0.5)
    _, labels = SyntheticCourse(course).frame(*pose)
    offsets = rng.uniform(-4, 4, 2000)
    points = np.array([(*course.pose(x + rng.uniform(0, 4), each)[:2], 0) for each in offsets])
    pixels, is_ahead = to_pixels(points, pose)
    (u, v), beyond_edge = pixels.round().astype(int).T, abs(offsets[is_ahead]) - course.half_width
    tested = (u >= 0) & (u < WIDTH) & (v < HEIGHT) & (abs(beyond_edge) > 0.25)
    found, expected = labels[v[tested], u[tested]], np.where(beyond_edge[tested] > 0, VERGE, ROAD)
    is_visible = ~np.isin(found, [BUSH, OBSTACLE])
    assert set(found[is_visible]) == {ROAD, VERGE}
    assert (found == expected)[is_visible].all()
    assert SKY in labels[0]


def test_a_wall_that_reaches_behind_the_camera_is_drawn_and_measured():
    course, base = Course(100), np.array([[-5, 1, 0], [5, 1, 0], [5, 2, 0], [-5, 2, 0.0]])
    course.obstacles, course.bushes = [Solid(base, np.add(base, (0, 0, 3)))], []
    _, labels = SyntheticCourse(course).frame(0, 0, 0)
    assert (labels[:150, 0] == OBSTACLE).all()
    assert OBSTACLE not in labels[:, WIDTH // 2 :]
    distances = [course.distance(*place) for place in [(0, 0), (8, 6), (0, 1.25)]]
    assert distances == pytest.approx([1, 5, -0.25])


def test_frames_follow_from_the_seed_and_pass_the_blind_check(model):
    frames = [frame for frame, _ in examples([100, *range(100, 110)])]
    assert np.array_equal(frames[0], frames[1])
    assert not np.array_equal(frames[1], frames[2])
    assert not any(Segmenter(model).segment(frame).blindness for frame in frames)
