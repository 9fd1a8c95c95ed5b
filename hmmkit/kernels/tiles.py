"""A matrix cut into strips of columns one vector wide, each keeping only its rows that are not empty.

A full matrix loses nothing by this, and a banded one costs time in proportion to its band.
"""

from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import Vector, fma, lanes, load, load_some, splat, store

LANES = lanes(np.empty(0))
FRAMES = 64  # of both factors of a product stay in the nearest cache

Four = tuple[int, int, int, int]


class Tiles(NamedTuple):
    offsets: Ints  # (strips + 1,) into the entries; each strip has an even number
    rows: Ints  # (entries,), unsigned
    values: Floats  # (entries, LANES)


def padded(length: int) -> int:
    """The least length in whole vectors that holds that many values."""
    return -(-length // LANES) * LANES


@kernel
def mark_tiles(rows: Ints, columns: Ints, used: Bools) -> None:
    """Mark in used (strips, rows) the entries that hold some cells."""
    for cell in range(len(rows)):
        used[columns[cell] // LANES, rows[cell]] = True


@kernel
def place_in_tiles(rows: Ints, columns: Ints, counts: Ints, places: Ints) -> None:
    """Each cell's place among the values, from the running count of the entries that are used."""
    for cell in range(len(rows)):
        places[cell] = (counts[columns[cell] // LANES, rows[cell]] - 1) * LANES + columns[cell] % LANES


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


@helper
def add_four(left: Floats, right: Floats, column: int, rows: Four, places: Four, sums: Floats) -> None:
    """Add a vector of four rows of left.T @ right, from `column` on, to those places in `sums`. They may repeat."""
    (i, j, k, m), columns = rows, right.shape[1]
    a, b, c, d = load(sums, places[0]), load(sums, places[1]), load(sums, places[2]), load(sums, places[3])
    for frame in range(len(left)):
        x, weights = load_some(right, frame * columns + column, columns - column, 0.0), np.uintp(frame)
        a, b = fma(x, left[weights, np.uintp(i)], a), fma(x, left[weights, np.uintp(j)], b)
        c, d = fma(x, left[weights, np.uintp(k)], c), fma(x, left[weights, np.uintp(m)], d)
    store(sums, places[0], a)
    store(sums, places[1], b)
    store(sums, places[2], c)
    store(sums, places[3], d)


@kernel
def add_products(left: Floats, right: Floats, offsets: Ints, rows: Ints, sums: Floats) -> None:
    """Add left.T @ right to the entries of the tiles (offsets, rows, sums)."""
    width = lanes(sums)
    for start in range(0, len(left), FRAMES):
        some_left, some_right = left[start : start + FRAMES], right[start : start + FRAMES]
        for strip in range(len(offsets) - 1):
            last = offsets[strip + 1] - 1
            for i in range(offsets[strip], last + 1, 4):
                j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                places = i * width, j * width, k * width, m * width
                add_four(some_left, some_right, strip * width, (rows[i], rows[j], rows[k], rows[m]), places, sums)
