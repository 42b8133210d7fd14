"""Drive seeded courses in closed loop, through the real nodes, as `rfseg demo` drives one.

usage: python bench/courses.py [COUNT [FIRST_SEED]]

The vehicle runs in lockstep with the nodes, so the machine's load does not change its track.
Seeds 0 to 19 are for reporting. Choose settings on those from 100.
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from rfseg_ros.datasets.course import LENGTH
from rfseg_ros.ros.harness.closed_loop import run_courses, train_for_courses
from rfseg_ros.ros.harness.track import PERIOD, Drive

COUNT = 20


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else COUNT
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    drive, tracks = Drive(list(range(first, first + count)), LENGTH), []
    print("| Seed | Outcome | Seconds | Least clearance, m | Off the road, m | Unanswered frames |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for track in run_courses(train_for_courses(Path(scratch)), drive, Path(scratch)):
            tracks.append(track)
            print(
                f"| {track.course.seed} | {track.outcome} | {len(track.steps) * PERIOD:.1f}"
                f" | {track.clearance:.2f} | {track.off_road:.2f}"
                f" | {sum(not step.is_answered for step in track.steps)} |",
                flush=True,
            )
    outcomes, clearances = [each.outcome for each in tracks], [each.clearance for each in tracks]
    print(
        f"\n{outcomes.count('finished')} of {count} finished,"
        f" {outcomes.count('collided')} collided;"
        f" least clearance {min(clearances):.2f} m, median {median(clearances):.2f} m"
    )


if __name__ == "__main__":
    main()
