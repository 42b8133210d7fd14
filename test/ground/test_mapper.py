from dataclasses import replace

import numpy as np
import pytest
from ground_scenes import CAR, LENSES, PINHOLE, ROAD, SIDEWALK, SKY, centres, cost_at, render, sure

from rfseg_ros import GroundMapper, InputError, camera_mount, load_model, save_model
from rfseg_ros.ground.poses import from_angles

AHEAD, HERE = camera_mount(0.2, 0, 1, 0, 0.3, 0), np.eye(4)
BOX = (4, -0.5, 0), (4.6, 0.5, 1.5)


@pytest.fixture(scope="module")
def street():
    return load_model("street")


@pytest.fixture
def see(street):
    """Updates one mapper, a tenth of a second later each time."""
    mapper, times = GroundMapper(street), iter(np.arange(1000) / 10)

    def see(mask=None, pose=HERE, confidence=230, later=0, **scene):
        mask = render(pose @ AHEAD, **scene) if mask is None else mask
        return mapper.update(
            *sure(mask, confidence), PINHOLE.intrinsics, AHEAD, pose, next(times) + later
        )

    return see


def chequers(x, y):
    return np.where((x // 1.5 + y // 1.5) % 2, SIDEWALK, ROAD)


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("angles", [(0.1, 0.4, 0), (0, 0.5, np.pi / 2), (0, np.pi / 2, 0)])
def test_flat_classes_lie_where_they_are(street, lens, angles, rng):
    mount = camera_mount(0.3, -0.1, 4 if angles[1] > 1 else 1.5, *angles)
    pose = from_angles(
        *rng.uniform(-500, 500, 2), 0, *rng.uniform(-0.1, 0.1, 2), rng.uniform(-3, 3)
    )
    mask = render(pose @ mount, lens, chequers)
    grid = GroundMapper(street, max_range=6).update(*sure(mask), lens.intrinsics, mount, pose)
    expected = np.where(chequers(*centres(*grid[:3])) == ROAD, 0, 80)
    known = grid.costs >= 0
    assert known.sum() > 1500
    assert (grid.costs == expected)[known].mean() > 0.93
    assert np.allclose(np.divide(grid.origin, 0.1), np.rint(np.divide(grid.origin, 0.1)))


def test_an_upright_thing_blocks_its_foot_and_hides_the_rest(see):
    grid = see(boxes=[BOX])
    along = [cost_at(grid, x, 0.05) for x in (1, 3.85, 4.15, 5, 9)]
    assert along == [-1, 0, 100, -1, -1]
    x, y = (each[grid.costs == 100] for each in centres(*grid[:3]))
    assert (abs(x - 4.15).max() < 0.25, abs(y).max() < 0.65) == (True, True)
    assert cost_at(grid, 7, 2) == 0


def test_ground_behind_a_low_thing_is_seen_again(see):
    grid = see(boxes=[((3, -0.5, 0), (3.2, 0.5, 0.3))])
    assert [cost_at(grid, x, 0.05) for x in (3.15, 4, 5)] == [100, -1, 0]


def test_the_edges_of_a_things_shadow_do_not_become_obstacles(see):
    for x in np.arange(0, 2, 0.1):
        grid = see(pose=from_angles(x, x / 2, 0, 0.05, 0, 0), boxes=[BOX])
    x, _ = (each[grid.costs == 100] for each in centres(*grid[:3]))
    assert len(x) > 30
    assert x.max() < 5.5


def test_a_wall_beside_the_path_is_lethal_all_along(see):
    grid = see(boxes=[((0, 0.5, 0), (20, 0.7, 2))])
    assert all(
        100 in [cost_at(grid, x, y) for y in (0.45, 0.55)] for x in np.arange(1.55, 4.5, 0.1)
    )


def test_a_thin_pole_is_found(see):
    assert cost_at(see(boxes=[((3, 0.53, 0), (3.04, 0.57, 2))]), 3.15, 0.55) == 100


@pytest.mark.parametrize("label", [SKY, 255, 77])
def test_what_says_nothing_of_the_ground_is_never_free(see, label):
    see()
    grid = see(ground=lambda x, y: np.where(y > 0, label, ROAD))
    assert (grid.costs[101:] == -1).all()
    assert cost_at(grid, 4, -1) == 0


def test_ground_that_a_pixel_cannot_resolve_is_unknown(street):
    mount, mapper = camera_mount(0, 0, 0.3, 0, 0, 0), GroundMapper(street, max_range=30)
    grid = mapper.update(*sure(render(mount)), PINHOLE.intrinsics, mount)
    limit = np.sqrt(0.5 * 255 * 0.3)  # where a pixel is half a metre long
    assert [cost_at(grid, x, 0) for x in (limit - 0.3, limit + 0.3)] == [0, -1]
    assert grid.scan().reach < limit


def test_single_wrong_pixels_change_nothing(street, rng):
    mapper, clean = GroundMapper(street), render(AHEAD)
    expected, noisy = mapper.update(*sure(clean), PINHOLE.intrinsics, AHEAD).costs, clean.copy()
    noisy[60::3, ::3] = rng.choice([CAR, SIDEWALK, SKY, 255], noisy[60::3, ::3].shape)
    assert np.array_equal(mapper.update(*sure(noisy), PINHOLE.intrinsics, AHEAD).costs, expected)


@pytest.mark.parametrize("confidence", [80, 255])
def test_an_obstacle_on_free_ground_takes_two_frames_and_then_fades(see, confidence):
    for _ in range(30):
        see()
    assert cost_at(see(boxes=[BOX], confidence=confidence), 4.15, 0) == 0
    grid = see(boxes=[BOX], confidence=confidence)
    assert [cost_at(grid, x, 0) for x in (4.15, 6)] == [100, -1]
    assert [cost_at(see(), 4.15, 0) for _ in range(6)][-1] == 0


def test_sure_and_near_views_outweigh_doubtful_and_far_ones(see):
    see(ground=lambda x, y: SIDEWALK, confidence=25)
    assert cost_at(see(), 3, 0) == 8
    see(ground=lambda x, y: SIDEWALK, later=100)
    assert 20 < cost_at(see(pose=from_angles(7, 0, 0, 0, 0, 0), later=100), 9, 0) < 30


def test_ground_out_of_view_is_remembered_in_place_and_then_forgotten(see):
    see(boxes=[BOX])
    away = from_angles(1.23, 2.46, 0, 0, 0, 3)
    assert [cost_at(see(pose=away, later=19), x, 0) for x in (3.5, 4.15)] == [0, 100]
    assert [cost_at(see(pose=away, later=21), x, 0) for x in (3.5, 4.15)] == [-1, -1]


def test_going_back_in_time_or_losing_the_pose_starts_afresh(see, street):
    see(boxes=[BOX], later=5)
    assert cost_at(see(), 4.15, 0) == 0
    mapper = GroundMapper(street)
    for boxes, cost in ([BOX], 100), ([], 0):
        grid = mapper.update(*sure(render(AHEAD, boxes=boxes)), PINHOLE.intrinsics, AHEAD)
        assert cost_at(grid, 4.15, 0) == cost


def test_a_vehicle_that_climbs_a_hill_sees_obstacles_where_they_are(see):
    slope, box = 0.12, ((14, -0.5, 1.68), (14.6, 0.5, 4))
    for x in np.arange(0, 10, 0.5):
        pose = from_angles(x, 0, slope * x, 0, -np.arctan(slope), 0)
        grid = see(pose=pose, boxes=[box], slope=slope)
    assert [cost_at(grid, x, 0) for x in (13.75, 14.15)] == [0, 100]


def test_a_flying_camera_takes_its_height_from_the_pose(street):
    mount, pose = camera_mount(0, 0, 0.1, 0, np.pi / 2, 0), from_angles(3, 4, 12, 0.1, 0.1, 1)
    mask = render(pose @ mount, ground=lambda x, y: np.where(x > 6, SIDEWALK, ROAD))
    grid = GroundMapper(street).update(*sure(mask), PINHOLE.intrinsics, mount, pose)
    assert [cost_at(grid, x, 4) for x in (5.85, 6.15)] == [0, 80]


def test_the_scan_is_the_free_distance_from_the_robot(see):
    pose = from_angles(4.3, -3, 0, 0, 0, np.pi / 2)
    grid = see(pose=pose, boxes=[BOX], ground=lambda x, y: np.where((x < 3) & (y > 1), 255, ROAD))
    ranges, reach = grid.scan()

    def towards(degrees):
        return ranges[round((degrees + 180) * 2)]

    assert (towards(0), towards(25)) == pytest.approx((2.5, 4 / np.cos(np.radians(25))), abs=0.15)
    assert (towards(-20), 7 < reach < 10) == (np.inf, True)
    assert np.isnan([towards(60), towards(-180)]).all()


def test_an_ignored_bonnet_is_out_of_view_but_a_covered_part_is_not(street):
    mask, bonnet = render(AHEAD), np.arange(4)[:, None] == 3
    mask[180:] = 255
    for ignored, expected in (bonnet, np.inf), (None, 1.3):
        grid = GroundMapper(street, ignored=ignored).update(*sure(mask), PINHOLE.intrinsics, AHEAD)
        assert grid.scan().ranges[360] == pytest.approx(expected, abs=0.2)


def test_points_are_the_ground_and_the_feet_in_this_frame(see):
    positions, labels = see(boxes=[BOX]).points()
    assert set(labels) == {ROAD, CAR}
    assert abs(positions[labels == CAR] - (4.15, 0, 0)).max(axis=0) == pytest.approx(
        (0.2, 0.55, 0), abs=0.11
    )


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ("", [80, 80]),
        ("SideWalk = 20.0, road:5,", [20, 20]),
        ("sidewalk=100", [100, 100]),
        ("sidewalk=upright", [100, -1]),
        ("sidewalk=unknown", [-1, -1]),
    ],
)
def test_costs_go_by_class_name(street, costs, expected):
    mask = render(AHEAD, ground=lambda x, y: np.where(x > 3, SIDEWALK, ROAD))
    grid = GroundMapper(street, costs=costs).update(*sure(mask), PINHOLE.intrinsics, AHEAD)
    assert [cost_at(grid, x, 0) for x in (3.15, 5)] == expected


def test_a_class_without_a_cost_is_lethal_and_costs_are_saved(street, tmp_path):
    save_model(replace(street, costs={"road": 7}), tmp_path / "own.npz")
    mask = render(AHEAD, ground=lambda x, y: np.where(x > 3, SIDEWALK, ROAD))
    grid = GroundMapper(load_model(tmp_path / "own.npz")).update(
        *sure(mask), PINHOLE.intrinsics, AHEAD
    )
    assert [cost_at(grid, x, 0) for x in (2.5, 3.15)] == [7, 100]
    with pytest.raises(InputError, match='costs:="road=0"'):
        GroundMapper(replace(street, costs={}))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"costs": "raod=0"}, "did you mean 'road'"),
        ({"costs": "road"}, "must read like"),
        ({"costs": "road=254"}, "from 0 to 100"),
        ({"costs": "road=-1"}, "from 0 to 100"),
        ({"costs": "road=100, sidewalk=upright"}, "no class is free"),
        ({"resolution": 0.005}, "5 to 1000 times the resolution"),
    ],
)
def test_bad_settings_are_refused(street, settings, cause):
    with pytest.raises(InputError, match=cause):
        GroundMapper(street, **settings)
