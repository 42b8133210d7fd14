import pytest

from rfseg_ros.grid.continuity import Continuity, Origin

FIRST, SECOND = Origin(10**9, "front"), Origin(11 * 10**8, "front")


@pytest.mark.parametrize(
    ("first", "sizes", "second", "follows"),
    [
        (FIRST, (4, 3), SECOND, True),
        (None, (4, 3), None, True),
        (None, (4, 3), SECOND, False),
        (FIRST, (3, 4), SECOND, False),
        (FIRST, (4, 3), Origin(11 * 10**8, "rear"), False),
        (FIRST, (4, 3), Origin(2 * 10**9, "front"), False),
    ],
)
def test_a_frame_follows_one_of_its_size_and_camera_soon_after(first, sizes, second, follows):
    continuity = Continuity()
    continuity.remember((4, 3), first)
    assert continuity.is_continued_by(sizes, second) == follows
    continuity.forget()
    assert not continuity.is_continued_by(sizes, second)
