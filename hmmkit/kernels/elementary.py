"""exp and log on vectors, to the precision of their lanes. NumPy's stay scalar under Numba."""

import math

from hmmkit.kernels.jit import helper
from hmmkit.kernels.simd import Vector, exponent, fma, is_double, maximum, nearest, power_of_two, splat

LN2 = math.log(2)
SQRT2 = math.sqrt(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14))
# The quintic through (0, 1) with the least relative error, 9e-8, within LN2 / 2 of zero.
_EXP_QUINTIC = (1.0, 0.9999997072, 0.4999914957, 0.1666763629, 0.0418979242, 0.0082903032)


@helper
def _polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    degree = len(coefficients) - 1
    value = splat(x, coefficients[degree])
    for step in range(degree):
        value = fma(value, x, coefficients[degree - 1 - step])
    return value


@helper
def exp(x: Vector) -> Vector:
    """exp(x) for x <= 0. It stops just above the smallest normal float, as denormals are slow."""
    x = maximum(x, -700.0 if is_double(x) else -80.0)
    whole = nearest(x * (1 / LN2))
    rest = fma(whole, -LN2, x)
    return (_polynomial(_EXP_SERIES, rest) if is_double(x) else _polynomial(_EXP_QUINTIC, rest)) * power_of_two(whole)


@helper
def log(x: Vector) -> Vector:
    """log(x) for normal, positive x, by the series of artanh."""
    whole = exponent(x * SQRT2)
    rest = x * power_of_two(0.0 - whole)
    ratio = (rest - 1.0) / (rest + 1.0)
    square = ratio * ratio
    terms = 10 if is_double(x) else 4
    series = splat(x, 2 / (2 * terms - 1))
    for step in range(1, terms):
        series = fma(series, square, 2 / (2 * (terms - step) - 1))
    return fma(series, ratio, whole * LN2)
