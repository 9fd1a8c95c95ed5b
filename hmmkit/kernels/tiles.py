"""A matrix cut into strips of columns one vector wide, each keeping only its rows that are not empty.

A full matrix loses nothing by this, and a banded one costs time in proportion to its band.
"""

from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import Vector, fma, lanes, load, load_some, splat, store

LANES = lanes(np.empty(0))
_FRAMES = 64  # of both factors of a product stay in the nearest cache


class Tiles(NamedTuple):
    offsets: Ints  # (strips + 1,) into the entries; each strip has an even number
    rows: Ints  # (entries,), unsigned
    values: Floats  # (entries, LANES)


@helper
def times_strip(vector: Floats, matrix: Tiles, strip: int) -> Vector:
    """One strip of vector @ matrix."""
    values, width = matrix.values, lanes(vector)
    even = odd = splat(vector, 0.0)
    entry, end = matrix.offsets[strip], matrix.offsets[strip + 1]
    while entry < end:
        even = fma(load(values, entry * width), vector[matrix.rows[np.uintp(entry)]], even)
        odd = fma(load(values, (entry + 1) * width), vector[matrix.rows[np.uintp(entry + 1)]], odd)
        entry += 2
    return even + odd


@helper
def both_times_strip(one: Floats, other: Floats, matrix: Tiles, strip: int) -> tuple[Vector, Vector]:
    """times_strip for two vectors, in one reading of the matrix."""
    values, width = matrix.values, lanes(one)
    a = b = c = d = splat(one, 0.0)
    entry, end = matrix.offsets[strip], matrix.offsets[strip + 1]
    while entry < end:
        even, odd = load(values, entry * width), load(values, (entry + 1) * width)
        i, j = matrix.rows[np.uintp(entry)], matrix.rows[np.uintp(entry + 1)]
        a, b, c, d = fma(even, one[i], a), fma(odd, one[j], b), fma(even, other[i], c), fma(odd, other[j], d)
        entry += 2
    return a + b, c + d


@kernel
def add_products(left: Floats, right: Floats, offsets: Ints, rows: Ints, sums: Floats) -> None:
    """Add left.T @ right to the entries of the tiles (offsets, rows, sums)."""
    width, columns = lanes(sums), right.shape[1]
    for start in range(0, len(left), _FRAMES):
        for strip in range(len(offsets) - 1):
            last, column = offsets[strip + 1] - 1, strip * width
            for first in range(offsets[strip], last + 1, 4):
                # Past the strip's end the last entry is repeated, and stored again with the same value.
                second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
                i, j, k, m = rows[first], rows[second], rows[third], rows[fourth]
                a, b = load(sums, first * width), load(sums, second * width)
                c, d = load(sums, third * width), load(sums, fourth * width)
                for frame in range(start, min(start + _FRAMES, len(left))):
                    x, weights = load_some(right, frame * columns + column, columns - column, 0.0), np.uintp(frame)
                    a, b = fma(x, left[weights, i], a), fma(x, left[weights, j], b)
                    c, d = fma(x, left[weights, k], c), fma(x, left[weights, m], d)
                store(sums, first * width, a)
                store(sums, second * width, b)
                store(sums, third * width, c)
                store(sums, fourth * width, d)
