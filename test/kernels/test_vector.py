import numba
import numpy as np
import pytest

from rfseg_ros.kernels import vector as v


def apply(operation, left, right, result_type=None):
    operation = numba.njit(operation)

    @numba.njit
    def run(left, right, out):
        for at in range(0, len(left), 16):
            v.store(out, at, operation(v.load(left, at, 16), v.load(right, at, 16)))

    out = np.empty(len(left), result_type or left.dtype)
    run(left, right, out)
    return out


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_arithmetic_and_comparisons_match_numpy(rng, dtype):
    left, right = rng.integers(-200, 200, (2, 256)).astype(dtype)
    three = dtype(3)
    assert (
        apply(lambda a, b: (a + b) * 3 - b, left, right) == (left + right) * three - right
    ).all()
    spread = np.maximum(left, right) - np.minimum(left, 7).astype(dtype)
    assert (apply(lambda a, b: max(a, b) - min(a, 7), left, right) == spread).all()
    chosen = np.where(left > right, three, right)
    assert (apply(lambda a, b: v.select(a > b, 3, b), left, right) == chosen).all()


def test_byte_operations_on_every_pair():
    left, right = np.indices((256, 256), np.uint8).reshape(2, -1)
    wide = left.astype(int)
    assert (apply(lambda a, b: v.average(a, b), left, right) == (wide + right + 1) // 2).all()
    assert (apply(lambda a, b: v.excess(a, b), left, right) == (wide - right).clip(0)).all()


@pytest.mark.parametrize("share", [0, 1, 40000, 65535])
def test_fractions_of_every_word(share):
    words = np.arange(2**16, dtype=np.uint16)
    expected = words.astype(int) * share // 2**16
    assert (apply(lambda a, _: v.fraction(a, share), words, words) == expected).all()


def test_signs_survive_shifts_and_casts():
    values = np.arange(-128, 128, dtype=np.int8)
    widened = apply(
        lambda a, b: v.cast(a >> 2, np.int16) + abs(v.cast(b, np.int16)), values, values, np.int16
    )
    assert (widened == (values >> 2) + abs(values.astype(int))).all()


def test_exp_keeps_its_stated_precision():
    values = np.linspace(-60, 0, 4096, dtype=np.float32)
    assert np.allclose(apply(lambda a, _: v.exp(a), values, values), np.exp(values), 2e-4, 0)


def test_running_sums_wrap(rng):
    words = rng.integers(2**16, size=256, dtype=np.uint16)
    sums = apply(lambda a, _: v.running_sum(a), words, words)
    lanes = np.flatnonzero(sums != words.cumsum(dtype=np.uint16))[0]
    assert lanes >= 16
    assert (sums == words.reshape(-1, lanes).cumsum(1, np.uint16).ravel()).all()
    last = apply(lambda a, b: b * 0 + v.last_lane(a), words, words)
    assert (last == words[lanes - 1 :: lanes].repeat(lanes)).all()


def test_reductions(rng):
    @numba.njit
    def reduce(array):
        lanes = v.load(array, 0, 64)
        return v.lane_sum(lanes), v.lane_max(lanes), v.bits(lanes > 0)

    values = rng.integers(-1000, 1000, 64).astype(np.int32)
    positive = sum(1 << int(lane) for lane in np.flatnonzero(values > 0))
    assert reduce(values) == (values.sum(), values.max(), positive)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.float32])
def test_reductions_keep_the_type_of_the_lanes(rng, dtype):
    reduce = numba.njit(lambda a: (v.lane_sum(v.load(a, 0, 16)), v.lane_max(v.load(a, 0, 16))))
    for values in rng.integers(-30000, 30000, (20, 16)).astype(dtype):
        assert reduce(values) == (values.sum(dtype=dtype), values.max())


def test_deinterleaving_takes_every_fourth_lane():
    @numba.njit
    def split(values, out):
        parts = v.deinterleave(v.load(values, 0, 64))
        for index in range(4):
            v.store(out, (index, 0), parts[index])

    values, out = np.arange(64, dtype=np.uint8), np.empty((4, 16), np.uint8)
    split(values, out)
    assert (out == values.reshape(16, 4).T).all()


@pytest.mark.parametrize("index", [-1, 17])
def test_vector_accesses_are_bounds_checked_in_tests(index):
    read = numba.njit(lambda array, at: v.lane_sum(v.load(array, at, 16)))
    write = numba.njit(lambda array, at: v.store(array, at, v.splat(0.0, 16)))
    for access in read, write:
        access(np.ones(32), 16)
        with pytest.raises(IndexError):
            access(np.ones(32), index)
