import numba
import numpy as np
import pytest

from hmmkit.arrays import aligned_zeros
from hmmkit.kernels import elementary, simd
from hmmkit.kernels.simd import lanes, load, store

each_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@numba.njit
def operations(a, b, out):
    x, y, width = load(a, 1), load(b, 1), lanes(a)  # offset 1 is not aligned
    running = x + y
    running -= 1
    running *= y
    running /= 4
    running += x
    results = (
        x + y, x - y, x * y, x / y, 2 - x, x * 0.5, 3.0 / y, running, simd.splat(a, 7), simd.fma(x, y, 1.5),
        simd.maximum(x, y), simd.sqrt(y), simd.nearest(x), simd.exponent(y),
        simd.power_of_two(simd.nearest(x)),
    )  # fmt: skip
    for row in range(len(results)):
        store(out, row * width, results[row])
    return simd.total(y), simd.is_double(x), width


@numba.njit
def exp_and_log(negative, positive, out):
    for offset in range(0, len(negative), lanes(out)):
        store(out[0], offset, elementary.exp(load(negative, offset)))
        store(out[1], offset, elementary.log(load(positive, offset)))


@each_precision
@pytest.mark.parametrize("run", [operations, getattr(operations, "py_func", operations)], ids=["llvm", "numpy"])
def test_operations_match_numpy(rng, dtype, run):
    width = simd.VECTOR_BYTES // np.dtype(dtype).itemsize
    a, b = rng.uniform(-20, 20, width + 1).astype(dtype), rng.uniform(0.01, 20, width + 1).astype(dtype)
    x, y = a[1:].astype(np.float64), b[1:].astype(np.float64)
    expected = [
        x + y, x - y, x * y, x / y, 2 - x, x * 0.5, 3 / y, (x + y - 1) * y / 4 + x, np.full(width, 7),
        x * y + 1.5, np.maximum(x, y), np.sqrt(y), np.rint(x), np.floor(np.log2(y)), 2 ** np.rint(x),
    ]  # fmt: skip
    out = np.zeros((len(expected) + 1, width), dtype)
    total, is_double, count = run(a, b, out)
    epsilon = float(np.finfo(dtype).eps)
    np.testing.assert_allclose(out[:-1], expected, rtol=4 * epsilon, atol=32 * epsilon)
    assert not out[-1].any()
    assert total == pytest.approx(y.sum(), rel=8 * epsilon)
    assert (is_double, count) == (dtype is np.float64, width)


def partial_operations(a, out):
    some, short = simd.load_some(a, 1, 3, -1.0), simd.load_some(a, 0, 9, simd.short_zeros((0.0, 0.0)))
    simd.prefetch(a, 3)
    store(out[0], 0, simd.where_greater(some, 2.5, some, 9))
    simd.store_some(out[1], 1, 2, some)
    store(out[2], 0, short * simd.lane(short, 1))
    return simd.largest(some), simd.any_greater(some, 3.5), simd.any_greater(short, 2.0), lanes(short)


@pytest.mark.parametrize("run", [numba.njit(partial_operations), partial_operations], ids=["llvm", "numpy"])
def test_partial_and_short_vectors(run):
    out = np.zeros((3, 16))
    assert run(np.array([1.0, 2, 4, 3]), out) == (4, True, False, 2)
    assert out[:, :4].tolist() == [[9, 4, 3, 9], [0, 2, 4, 0], [2, 4, 0, 0]]


@each_precision
def test_exp_and_log_are_as_precise_as_their_lanes(rng, dtype):
    info = np.finfo(dtype)
    negative = -rng.uniform(0, 700 if dtype is np.float64 else 80, 4096).astype(dtype)
    positive = np.exp2(rng.uniform(info.minexp + 1, info.maxexp - 2, 4096)).astype(dtype)
    negative[:1024], positive[:1024] = -rng.uniform(0, 2, 1024), rng.uniform(0.5, 2, 1024)
    negative[0], positive[0] = 0, 1
    out = np.empty((2, 4096), dtype)
    exp_and_log(negative, positive, out)
    assert out[:, 0].tolist() == [1, 0]
    # Rounding the argument by one place would move exp(x) by |x| places.
    error = np.abs(out[0] / np.exp(negative.astype(np.float64)) - 1)
    assert (error <= info.eps * (4 - negative)).all()
    np.testing.assert_allclose(out[1], np.log(positive.astype(np.float64)), rtol=4 * info.eps, atol=info.eps)


@each_precision
def test_exp_of_minus_infinity_is_tiny_but_normal(dtype):
    out = np.empty((2, 64), dtype)
    exp_and_log(np.full(64, -np.inf, dtype), np.ones(64, dtype), out)
    assert (np.finfo(dtype).tiny < out[0]).all() and (out[0] < 1e-34).all()


@each_precision
def test_aligned_zeros(dtype):
    for rows in range(1, 9):
        zeros = aligned_zeros((rows, 3), dtype)
        assert (zeros.shape, zeros.dtype, zeros.ctypes.data % 64, zeros.any()) == ((rows, 3), dtype, 0, False)
