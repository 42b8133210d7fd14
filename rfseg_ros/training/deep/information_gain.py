"""The split search of both papers' forests."""

from typing import Any

import numpy as np

from rfseg_ros.arrays import Array
from rfseg_ros.forests.deep.box_features import (
    ABSOLUTE_DIFFERENCE,
    COLUMNS,
    DIAGONAL,
    FRACTION_BITS,
    OPERATION,
    cell,
    other_quadrants,
    weighted_sum,
)
from rfseg_ros.kernels.compiler import kernel
from rfseg_ros.kernels.vector import load, select, store

THRESHOLDS = 20  # for each candidate
MOST_SAMPLES = 2000  # that one node's search looks at
WIDTH = 32  # candidates in one vector; a table of values has a multiple of this many columns

_COUNTS = np.arange(MOST_SAMPLES + 1)
_N_LOG_N = (_COUNTS * np.log(np.maximum(_COUNTS, 1))).astype(np.float32)


@kernel
def measure_candidates(
    integrals: Array,
    places: Array,
    pool: Array,
    firsts: Array,
    count: int,
    rows: Array,
    values: Array,
) -> None:
    """Write to each sample's row of int16 `values` `count` pooled features, from its first on."""
    table = pool.ravel()
    for sample in range(len(places)):
        place, out = places[sample], values[rows[sample]]
        for candidate in range(count):
            row = (firsts[sample] + candidate) * COLUMNS
            operation = cell(table, row, OPERATION)
            value = np.int64(weighted_sum(integrals, place, table, row))
            if operation == DIAGONAL:
                value -= other_quadrants(integrals, place, table, row)
            value >>= FRACTION_BITS
            out[candidate] = max(value, value * (1 - 2 * (operation == ABSOLUTE_DIFFERENCE)))


@kernel
def best_split(values: Array, labels: Array, picks: Array, count: int) -> tuple[int, int, float]:
    """The candidate and threshold with the most information gain, and that gain times the samples.

    The values of the samples `picks` are the thresholds. Labels must count up from 0.
    """
    width, classes = values.shape[1], labels.max() + 1
    above, totals = np.zeros((classes, THRESHOLDS, width), np.uint16), np.zeros(classes, np.uint16)
    for label in labels:
        totals[label] += 1
    for first in range(0, width, WIDTH):
        for sample in range(len(labels)):
            value = load(values, (sample, first), WIDTH)
            for pick in range(THRESHOLDS):
                at = labels[sample], pick, first
                passes = value > load(values, (picks[pick], first), WIDTH)
                counted = load(above, at, WIDTH)
                store(above, at, select(passes, counted + 1, counted))
    best: tuple[int, int, Any] = 0, 0, -np.inf
    for pick in range(THRESHOLDS):
        for candidate in range(count):
            order, passed = np.float32(0), np.uint64(0)
            for label in range(classes):
                high = above[label, pick, candidate]
                order += _N_LOG_N[high] + _N_LOG_N[np.uint16(totals[label] - high)]
                passed += high
            order -= _N_LOG_N[passed] + _N_LOG_N[np.uint64(len(labels)) - passed]
            if order > best[2]:
                best = candidate, int(values[picks[pick], candidate]), np.float64(order)
    return best[0], best[1], best[2] - _N_LOG_N[totals].sum() + _N_LOG_N[len(labels)]
