"""Fly a simulated camera over the Dubai test images, through the real nodes.

usage: python bench/flights.py DUBAI MODEL

Each nine images of a tile are put together again. Only `land` is free. A site is wrong if over 5%
of the circle of `landing_radius` around it is of other classes.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.datasets.dataset import open_dataset
from rfseg_ros.ros.harness.closed_loop import run_flights
from rfseg_ros.ros.harness.flight import LANDING_RADIUS, Flight, extent_of, labels_under
from rfseg_ros.training.examples import count_labels

ACROSS, FLIGHTS, FRAMES = 3, 5, 150
FREE, _MOST_OTHERS = "land", 0.05


def joined(parts: list[Array]) -> Array:
    """Their sizes may differ by a pixel."""
    height, width = np.min([each.shape[:2] for each in parts], axis=0)
    parts = [each[:height, :width] for each in parts]
    return np.vstack([np.hstack(parts[at : at + ACROSS]) for at in range(0, len(parts), ACROSS)])


def fly_over(title: str, image: Array, labels: Array, names: list[str], model: str) -> None:
    flights = [Flight(seed, FRAMES, extent_of(image)) for seed in range(FLIGHTS)]
    costs = ", ".join(f"{name}={0 if name == FREE else 100}" for name in names)
    whole, inner, sites, wrong = np.zeros(len(names)), np.zeros(len(names)), [], Counter[str]()
    with TemporaryDirectory() as scratch:
        for log in run_flights(model, image, flights, Path(scratch), costs):
            for site in filter(None, (site for _, _, site in log.answered())):
                whole += count_labels(labels_under(site, labels), len(names))
                least = site._replace(radius=LANDING_RADIUS)
                inner += (pixels := count_labels(labels_under(least, labels), len(names)))
                others = np.where(np.array(names) == FREE, 0, pixels)
                if others.sum() > _MOST_OTHERS * pixels.sum():
                    wrong[names[others.argmax()]] += 1
                sites.append((log.flight.seed, site.x, site.y))
    shares = [100 * each[names.index(FREE)] / max(each.sum(), 1) for each in (whole, inner)]
    print(
        f"| {title} | {len(sites)} of {FLIGHTS * FRAMES} | {len(set(sites))} | {shares[0]:.1f}"
        f" | {shares[1]:.1f} | {', '.join(f'{n} on {name}' for name, n in wrong.items()) or 0} |",
        flush=True,
    )


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    dataset = open_dataset(Path(sys.argv[1]), "test")
    names, examples = [each.name for each in dataset.labelmap.classes], list(dataset)
    print(
        "| Tile | Frames with a site | Sites | Land in the free circle, % | In that of"
        " `landing_radius`, % | Frames with a wrong site |\n|---|---|---|---|---|---|"
    )
    for number, first in enumerate(range(0, len(examples), ACROSS**2), 1):
        images, labels = map(list, zip(*examples[first : first + ACROSS**2], strict=True))
        fly_over(str(number), joined(images), joined(labels), names, sys.argv[2])


if __name__ == "__main__":
    main()
